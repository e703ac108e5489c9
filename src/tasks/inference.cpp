#include "tasks/inference.hpp"

namespace snugnet {

Inference::Inference(Executor& executor, Workers& workers)
    : executor_(executor),
      workers_(workers),
      pass_(executor.step().inference),
      images_(executor.allocate_staging(pass_.images.extent())),
      outputs_(executor.allocate_staging(pass_.outputs.extent())) {}

std::span<uint8_t> Inference::pixels(int64_t image) const {
  const auto count = static_cast<size_t>(values_in(shape()));
  return {reinterpret_cast<uint8_t*>(images_.get()) + image * count, count};
}

std::span<const float> Inference::outputs(int64_t image) const {
  const auto count = static_cast<size_t>(pass_.outputs.pitch);
  return {reinterpret_cast<const float*>(outputs_.get()) + image * count, count};
}

void Inference::infer() {
  executor_.upload(pass_.images, images_.get());
  executor_.run(pass_.infer);
  executor_.download(pass_.outputs, outputs_.get());
  executor_.wait();
}

}  // namespace snugnet
