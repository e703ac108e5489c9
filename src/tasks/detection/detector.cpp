#include "tasks/detection/detector.hpp"

#include "data/lent_images.hpp"
#include "image/fit_image.hpp"

namespace snugnet {
namespace {

std::vector<Detection> candidates_in(std::span<const float> outputs, int64_t classes, float threshold,
                                     const Box& placement) {
  std::vector<Detection> candidates;
  for (size_t first = 0; first < outputs.size(); first += value_first_class + classes) {
    const float* slot = &outputs[first];
    if (slot[value_object] <= threshold) continue;
    const Box box = to_original({slot[value_x], slot[value_y], slot[value_width], slot[value_height]}, placement);
    if (!std::isfinite(box.x + box.y + box.area())) continue;
    for (int32_t class_id = 0; class_id < classes; ++class_id) {
      const float confidence = slot[value_object] * slot[value_first_class + class_id];
      if (confidence > threshold) candidates.push_back({box, class_id, confidence});
    }
  }
  return candidates;
}

}  // namespace

void detect(Inference& inference, const Model& model, const ImageSet& images, const DetectionLimits& limits,
            const TakeFindings<Detection>& found) {
  const Shape& shape = inference.shape();
  const int64_t classes = model.network.classes();
  Suppression rule = model.recipe.suppression;
  rule.most_overlap = limits.most_overlap.value_or(rule.most_overlap);
  const auto load = [&](int64_t index, std::span<uint8_t> pixels) {
    Image storage;
    const ImageView image = LentImages::view(images, index, shape.channels, storage);
    return std::pair(image.shape.size(),
                     fit_image(image, shape.size(), model.recipe.letterbox, pixels, model.recipe.aligns_corners));
  };
  const auto read = [&](const std::pair<Size, Box>& fitted, std::span<const float> outputs) {
    return Findings<Detection>{
        fitted.first, suppress_overlaps(candidates_in(outputs, classes, limits.least_confidence, fitted.second), rule)};
  };
  inference.run(images.size(), load, read, found);
}

}  // namespace snugnet
