#include "train/device_inference.hpp"

namespace snugnet {

DeviceInference::DeviceInference(Executor& executor, Workers& workers)
    : Inference(executor.step().inference.images.shape, executor.step().inference.images.images, workers),
      executor_(executor),
      pass_(executor.step().inference),
      images_(executor.allocate_staging(pass_.images.extent())),
      outputs_(executor.allocate_staging(pass_.outputs.extent())) {}

std::span<uint8_t> DeviceInference::pixels(int64_t image) const {
  const auto count = static_cast<size_t>(values_in(shape()));
  return {reinterpret_cast<uint8_t*>(images_.get()) + image * count, count};
}

std::span<const float> DeviceInference::outputs(int64_t image) const {
  const auto count = static_cast<size_t>(pass_.outputs.pitch);
  return {reinterpret_cast<const float*>(outputs_.get()) + image * count, count};
}

void DeviceInference::infer() {
  executor_.upload(pass_.images, images_.get());
  executor_.run(pass_.infer);
  executor_.download(pass_.outputs, outputs_.get());
  executor_.wait();
}

}  // namespace snugnet
