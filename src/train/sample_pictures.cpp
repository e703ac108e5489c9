#include "train/sample_pictures.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/output.hpp"
#include "tasks/task.hpp"

namespace snugnet {

int64_t save_sample_pictures(const SampleSource& samples, const Model& model, int64_t first_iteration,
                             std::span<const std::string> names, const Path& folder) {
  const auto& [network, recipe] = model;
  const tasks::Task& task = tasks::task_of(network);
  const int64_t count = std::clamp<int64_t>(recipe.batch(), 16, 128);
  const tasks::TargetSizes sizes = task.target_sizes(model);
  std::vector<TargetBox> boxes(sizes.boxes);
  std::vector<float> values(sizes.values);
  ensure_writable_folder(folder);
  for (int64_t number = 0; number < count; ++number) {
    Image image = {network.input, std::vector<uint8_t>(values_in(network.input))};
    const SampleSlot sample = {image.shape, image.pixels, boxes, values};
    samples.draw(first_iteration + number / recipe.batch(), number % recipe.batch(), sample);
    Image picture = with_channels(image, 3);
    const std::string suffix = task.show_targets(sample, network, names, picture);
    write_image(folder / fmt::format("aug_{}{}.jpg", number, suffix), picture);
  }
  return count;
}

}  // namespace snugnet
