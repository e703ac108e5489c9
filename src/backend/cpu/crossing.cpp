#include <algorithm>
#include <cstring>

#include "backend/cpu/kernels.hpp"

namespace snugnet::cpu {
namespace {

struct Row {
  std::byte* first;
  DataType type;
  int64_t step;

  float load(int64_t index) const {
    if (type == DataType::fp32) return reinterpret_cast<const float*>(first)[index * step];
    if (type == DataType::uint8) return static_cast<uint8_t>(first[index * step]);
    float value = 0;
    widen(first + index * step * size_of(type), type, &value, 1);
    return value;
  }

  void store(int64_t index, float value) const {
    if (type != DataType::fp32) return narrow(&value, type, first + index * step * size_of(type), 1);
    reinterpret_cast<float*>(first)[index * step] = value;
  }
};

}  // namespace

void run(const Crossing& crossing) {
  constexpr int64_t worth_threads = 1 << 14;
  const Crossing::Lengths &stored = crossing.stored, &lengths = crossing.lengths, &strides = crossing.strides;
  const int64_t rows = lengths[0] * lengths[1] * lengths[2];
  if (crossing.inward && (crossing.theirs == nullptr || stored != lengths))
    std::memset(crossing.ours, 0, stored[0] * stored[1] * stored[2] * stored[3] * size_of(crossing.our_type));
  if (crossing.theirs == nullptr) return;
#pragma omp parallel for if (rows * lengths[3] > worth_threads)
  for (int64_t index = 0; index < rows; ++index) {
    const int64_t image = index / lengths[2] / lengths[1];
    const int64_t row = index / lengths[2] % lengths[1];
    const int64_t column = index % lengths[2];
    const int64_t our_start = ((image * stored[1] + row) * stored[2] + column) * stored[3];
    const int64_t their_start = image * strides[0] + row * strides[1] + column * strides[2];
    const Row ours = {crossing.ours + our_start * size_of(crossing.our_type), crossing.our_type, 1};
    const Row theirs = {crossing.theirs + their_start * size_of(crossing.their_type), crossing.their_type, strides[3]};
    const Row &from = crossing.inward ? theirs : ours, &to = crossing.inward ? ours : theirs;
    for (int64_t channel = 0; channel < lengths[3]; ++channel) to.store(channel, from.load(channel));
  }
}

}  // namespace snugnet::cpu
