#include "tasks/pose/pose_samples.hpp"

#include <algorithm>
#include <cmath>

#include "data/colour_jitter.hpp"
#include "data/epoch_order.hpp"

namespace snugnet {
namespace {

/// A stretch of one axis of an image.
struct Span {
  float centre, length;

  /// Its start is moved into the image, and its end is cut off there.
  Span within(int64_t side) const {
    constexpr float least = 8;  // for joints that all lie in a line
    const auto whole = static_cast<float>(side);
    const float start = clamped(centre - std::max(length, least) / 2, 0, whole - 1);
    const float kept = std::min(std::max(length, least), whole - start);
    return {start + kept / 2, kept};
  }
};

Viewpoint viewpoint_of(Span across, Span down, Size image, Size sample, bool mirrored = false, float degrees = 0) {
  across = across.within(image.width);
  down = down.within(image.height);
  const Point step = {across.length / static_cast<float>(sample.width),
                      down.length / static_cast<float>(sample.height)};
  return {sample, {across.centre, down.centre}, {mirrored ? -step.x : step.x, step.y}, degrees};
}

}  // namespace

void PoseSamples::draw(int64_t iteration, int64_t index, const SampleSlot& slot) const {
  const Recipe& recipe = model_.recipe;
  Random random(seed_, Draw::sample, iteration, index);
  const int64_t image = image_in_epochs((iteration - 1) * recipe.batch() + index, set_.size(), seed_);
  const auto source = cache_.get(image, slot.shape.channels);
  std::vector<Point> joints = set_.joints(image);

  const PoseCrop& crop = recipe.pose_crop;
  const auto draw_span = [&](float centre, float length) {
    return Span{centre + random.uniform(-crop.shift, crop.shift),
                length * random.uniform(crop.least_padding, crop.most_padding)};
  };
  const Box box = box_round(joints);
  const Span across = draw_span(box.x, box.width);
  const Span down = draw_span(box.y, box.height);
  const bool mirrored = recipe.augmentation.flip && random.coin();
  const Viewpoint viewpoint = viewpoint_of(across, down, source->image.shape.size(), slot.shape.size(), mirrored,
                                           random.uniform(-recipe.framing.angle, recipe.framing.angle));
  warp(source->image, viewpoint, {}, draw_colour(random, recipe.augmentation), slot.pixels);

  if (mirrored) {
    for (const auto& [left, right] : model_.network.head<JointHead>().mirrored) std::swap(joints[left], joints[right]);
  }
  for (size_t joint = 0; joint < joints.size(); ++joint) {
    const Point output = to_output(viewpoint, joints[joint]);
    slot.values[2 * joint] = output.x;
    slot.values[2 * joint + 1] = output.y;
  }
}

Box box_round(std::span<const Point> joints) {
  Point low = {INFINITY, INFINITY};
  Point high = {-INFINITY, -INFINITY};
  for (const auto [x, y] : joints) {  // these two pass over a NaN
    low = {std::fmin(low.x, x), std::fmin(low.y, y)};
    high = {std::fmax(high.x, x), std::fmax(high.y, y)};
  }
  return Box::from_edges(low.x, low.y, high.x, high.y);
}

Viewpoint usual_pose_viewpoint(std::span<const Point> joints, const PoseCrop& crop, Size image, Size sample) {
  const Box box = joints.empty()
                      ? Box::from_edges(0, 0, static_cast<float>(image.width), static_cast<float>(image.height))
                      : box_round(joints);
  const float padding = joints.empty() ? 1 : (crop.least_padding + crop.most_padding) / 2;
  return viewpoint_of({box.x, padding * box.width}, {box.y, padding * box.height}, image, sample);
}

Point to_output(const Viewpoint& viewpoint, Point joint) {
  const auto [x, y] = viewpoint.to_sample(joint);
  return {x / static_cast<float>(viewpoint.sample().width) - 0.5F,
          y / static_cast<float>(viewpoint.sample().height) - 0.5F};
}

Point from_output(const Viewpoint& viewpoint, Point output) {
  const auto [height, width] = viewpoint.sample();
  return viewpoint.to_image(
      {(output.x + 0.5F) * static_cast<float>(width), (output.y + 0.5F) * static_cast<float>(height)});
}

}  // namespace snugnet
