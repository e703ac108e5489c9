#include "tasks/detection/fitted_anchors.hpp"

#include <fmt/format.h>

#include <set>

#include "graph/shape_inference.hpp"
#include "tasks/detection/anchors.hpp"

namespace snugnet {
namespace {

/// What the heads ask for.
struct AnchorSlots {
  size_t count = 0;
  std::set<int> predicted;
  Size unit;  // the input, in the anchors' measure
};

AnchorSlots anchor_slots(const Network& network) {
  AnchorSlots slots = {.unit = network.input.size()};
  std::set<size_t> counts;
  for (const TensorId head : network.heads()) {
    if (const auto* yolo = network.get_if<YoloHead>(head)) {
      counts.insert(yolo->anchors.size());
      slots.predicted.insert(yolo->mask.begin(), yolo->mask.end());
    } else if (const auto* region = network.get_if<RegionHead>(head)) {
      counts.insert(region->anchors.size());
      for (int anchor = 0; anchor < std::ssize(region->anchors); ++anchor) slots.predicted.insert(anchor);
      slots.unit = infer_shapes(network, network.input.size())[head].size();
    }
  }
  if (counts.size() != 1)
    throw InputError("--set anchors=auto: the heads differ in `num`",
                     "List all anchors in each, and choose by `mask`.");
  slots.count = *counts.begin();
  return slots;
}

/// The part of the input's width and height that an image fills.
Anchor filled_part(const DetectionSet& set, int64_t index, const Model& model) {
  if (!model.recipe.letterbox) return {1, 1};
  const Shape image = set.read(index, 1).shape;
  const Shape& input = model.network.input;
  const float wider = static_cast<float>(image.width * input.height) / static_cast<float>(image.height * input.width);
  return wider > 1 ? Anchor{1, 1 / wider} : Anchor{wider, 1};
}

}  // namespace

std::string fitted_anchors(const DetectionSet& set, const Model& model) {
  constexpr int64_t most_images = 1000;
  const auto [count, predicted, unit] = anchor_slots(model.network);
  std::vector<Anchor> sizes;
  for (int64_t index = 0; index < set.size(); index += divide_up(set.size(), most_images)) {
    const auto [across, down] = filled_part(set, index, model);
    for (const auto& [box, class_id] : set.targets(index))
      sizes.push_back(
          {box.width * across * static_cast<float>(unit.width), box.height * down * static_cast<float>(unit.height)});
  }
  if (sizes.size() < predicted.size()) {
    throw InputError({set.source().string()},
                     fmt::format("its {} boxes are too few for {} anchors", sizes.size(), predicted.size()),
                     "Leave out --set anchors=auto.");
  }
  // A box goes to its best anchor even if no head predicts that, as with yolov4-tiny's first. So those suit no box.
  constexpr float speck = 0.01F;
  std::vector<Anchor> anchors(count, {speck, speck});
  auto slot = predicted.begin();
  for (const Anchor& fitted : fit_anchors(sizes, std::ssize(predicted), 0).anchors) anchors[*slot++] = fitted;
  std::vector<std::string> pairs;
  pairs.reserve(count);
  for (const auto [width, height] : anchors)
    pairs.push_back(fmt::format("{:.4g},{:.4g}", std::max(width, speck), std::max(height, speck)));
  return fmt::format("{}", fmt::join(pairs, ", "));
}

}  // namespace snugnet
