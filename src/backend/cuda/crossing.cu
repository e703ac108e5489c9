// Copies between the arena and a caller's tensors. A model has hundreds, most of them tiny, so a launch takes as many
// as its parameters can describe.

#include "backend/cuda/any_type.cuh"

namespace snugnet::cuda {
namespace {

constexpr int run_length = 8;  // a thread copies so many values along the last dimension

struct Job {
  Elements ours, theirs;
  int64_t strides[4];
  int stored[4], lengths[4];
  int end_block;
  bool inward;
};

struct Jobs {
  static constexpr int most = 38;
  Job jobs[most];
};
static_assert(sizeof(Jobs) <= 4096, "a kernel's parameters are limited");

__global__ void cross(const SNUGNET_GRID_CONSTANT Jobs all) {
  int own = 0;
  while (blockIdx.x >= all.jobs[own].end_block) ++own;
  const Job& job = all.jobs[own];
  const uint32_t thread = (blockIdx.x - (own > 0 ? all.jobs[own - 1].end_block : 0)) * block_threads + threadIdx.x;
  const uint32_t runs = (job.stored[3] + run_length - 1) / run_length;
  const uint32_t area = job.stored[1] * job.stored[2];
  const uint32_t image = thread / (area * runs), rest = thread % (area * runs);
  if (image >= job.stored[0]) return;
  // Neighbouring threads take what is near in the caller's tensor, since a run is a whole access in ours.
  const bool planar = job.strides[3] != 1;
  const uint32_t pixel = planar ? rest % area : rest / runs;
  const int channel = (planar ? rest / area : rest % runs) * run_length;
  const int64_t ours = (int64_t{image} * area + pixel) * job.stored[3] + channel;
  const int64_t theirs = image * job.strides[0] + pixel / job.stored[2] * job.strides[1] +
                         pixel % job.stored[2] * job.strides[2] + channel * job.strides[3];
  const int present = image < job.lengths[0] && job.theirs.data != nullptr ? job.lengths[3] - channel : 0;
  float values[run_length];
  if (job.inward) {
    job.theirs.load(theirs, job.strides[3], present, values);
    job.ours.store(ours, 1, job.stored[3] - channel, values);
  } else {
    job.ours.load(ours, 1, present, values);
    job.theirs.store(theirs, job.strides[3], present, values);
  }
}

}  // namespace

void launch(std::span<const Crossing> crossings, cudaStream_t stream) {
  for (size_t first = 0; first < crossings.size(); first += Jobs::most) {
    Jobs all = {};
    Job* job = all.jobs;
    int blocks = 0;
    for (const Crossing& crossing : crossings.subspan(first, std::min<size_t>(Jobs::most, crossings.size() - first))) {
      const auto [images, rows, columns, channels] = crossing.stored;
      blocks += divide_up(images * rows * columns * divide_up(channels, run_length), block_threads);
      *job = {{crossing.ours, crossing.our_type},
              {crossing.theirs, crossing.their_type},
              {},
              {},
              {},
              blocks,
              crossing.inward};
      std::ranges::copy(crossing.strides, job->strides);
      std::ranges::copy(crossing.stored, job->stored);
      std::ranges::copy(crossing.lengths, job++->lengths);
    }
    cross<<<blocks, block_threads, 0, stream>>>(all);
    check(cudaGetLastError(), "starting a kernel");
  }
}

}  // namespace snugnet::cuda
