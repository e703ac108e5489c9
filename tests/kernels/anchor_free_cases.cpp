#include <gtest/gtest.h>

#include <cmath>

#include "kernels/layouts.hpp"
#include "reference/anchor_free.hpp"

namespace snugnet::testing {
namespace {

using TargetList = std::vector<TargetBox>;

float fraction_in(Rig& rig, double low, double high) { return static_cast<float>(rig.uniform(low, high)); }

/// Of classes 0 to 2.
TargetList scattered(Rig& rig, int count, double least, double most) {
  TargetList targets;
  for (int index = 0; index < count; ++index) {
    const Box box = {fraction_in(rig, 0, 1), fraction_in(rig, 0, 1), fraction_in(rig, least, most),
                     fraction_in(rig, least, most)};
    targets.push_back({box, index % 3});
  }
  return targets;
}

/// No choice of a cell could go the other way in float32. And since a level's gradients are judged by their typical
/// size, no level has only such faint ones as are subnormal in fp16.
bool is_clear_cut(const kernel::AnchorFreeLoss& call, reference::Memory& memory) {
  const reference::Assignment assignment = reference::assign(call, memory);
  int64_t first = 0;
  for (const View& level : call.x.classes) {
    const int64_t cells = level.shape.height * level.shape.width;
    double best = 0;
    for (const auto& image : assignment.matches) {
      for (int64_t cell = first; cell < first + cells; ++cell) best = std::max(best, image[cell].quality);
    }
    if (best > 0 && best < 1e-4) return false;
    first += cells;
  }
  return assignment.margin > 1e-5;
}

struct Scene {
  std::string name;
  std::function<TargetList(Rig&)> targets = [](Rig& rig) { return scattered(rig, 7, 0.15, 0.7); };  // of one image
  int64_t classes = 3;
  int64_t padding = 0;                                                   // channels after the classes
  std::array<Size, pyramid_levels> sizes = {{{7, 10}, {4, 5}, {2, 3}}};  // more cells than a warp has threads
  int64_t images = 2;
  double farthest = 3;  // of the likeliest distances, in cells of the finest level
  double contrast = 1;  // multiplies every logit
  int64_t margin = 0;
  bool scaled = false;
  AlignedRules rules = {.class_weight = 0.5F, .box_weight = 7.5F, .distribution_weight = 1.5F};

  /// Each side's bins peak somewhere, so that the boxes differ in size and some fit a target well.
  kernel::Levels inputs(Rig& rig) const {
    kernel::Levels x;
    for (int level = 0; level < pyramid_levels; ++level) {
      const auto [height, width] = sizes[level];
      x.classes[level] = rig.tensor(images, {classes + padding, height, width}, margin, -4 * contrast, 2 * contrast);
      x.distances[level] = rig.tensor(images, {int64_t{box_sides} * distance_bins, height, width}, margin);
      const double farthest_here = farthest * static_cast<double>(width) / static_cast<double>(sizes[0].width);
      int bin = 0;
      double peak = 0;
      rig.fill(x.distances[level], [&] {
        if (bin % distance_bins == 0) peak = rig.uniform(0, farthest_here);
        return contrast * (rig.uniform(0, 2) - std::abs(bin++ % distance_bins - peak));
      });
    }
    return x;
  }

  View listed_targets(Rig& rig) const {
    View view;
    for (int64_t image = 0; image < images; ++image) {
      const TargetList list = targets(rig);
      if (!view) view = rig.memory().add(DataType::uint8, images, {std::ssize(list) * Bytes{sizeof(TargetBox)}, 1, 1});
      for (int64_t place = image * std::ssize(list); TargetBox target : list) {
        if (target.class_id >= 0) target.class_id = static_cast<int32_t>(target.class_id * (classes - 1) / 2);
        rig.memory().store(view, target, place++);
      }
    }
    return view;
  }

  kernel::AnchorFreeLoss loss(Rig& rig) const {
    kernel::AnchorFreeLoss call = {.rules = rules, .classes = classes, .share = 0.5F, .loss = rig.floats(1, 0, 1)};
    // As in training, fp16 has a scale: the gradients of cells of low quality would be subnormal.
    if (scaled || rig.precision() == DataType::fp16) call.loss_scale = rig.memory().add_structure(LossScale{1024});
    for (int draws = 0; draws == 0 || !is_clear_cut(call, rig.memory()); ++draws) {
      ensure(draws < 50, "a scene is clear-cut in some of its draws");
      call.x = inputs(rig);
      call.mini_batch = call.x.images();
      call.targets = listed_targets(rig);
    }
    for (int level = 0; level < pyramid_levels; ++level) {
      call.dx.distances[level] = rig.tensor(images, call.x.distances[level].shape);
      call.dx.classes[level] = rig.tensor(images, call.x.classes[level].shape);
    }
    return call;
  }

  kernel::AnchorFreeDecode decode(Rig& rig) const {
    const kernel::Levels x = inputs(rig);
    const int64_t length = x.cells() / images * (5 + classes);
    return {classes, x, rig.memory().add(DataType::fp32, images, {length + 9, 1, 1}).channels(5, length)};
  }
};

std::function<TargetList(Rig&)> always(const TargetList& targets) {
  return [=](Rig&) { return targets; };
}

/// These differ in their tensors.
std::vector<Scene> scenes_of_maps() {
  return {{.name = "one class", .classes = 1, .images = 1},
          {.name = "one padded class", .classes = 1, .padding = 7},
          {.name = "many padded classes", .classes = 83, .padding = 5, .sizes = {{{5, 3}, {3, 2}, {2, 1}}}},
          {.name = "slices of wider tensors", .padding = 1, .images = 3, .margin = 3},
          {.name = "single cells", .sizes = {{{1, 1}, {1, 1}, {1, 1}}}, .farthest = 0},
          {.name = "confident logits", .contrast = 12}};
}

/// Identical boxes tie exactly, and the first of them wins.
TargetList duplicated(Rig& rig) {
  const TargetList three = scattered(rig, 3, 0.2, 0.6);
  return {three[0], three[1], three[0], {three[1].box, 0}, three[2], three[0], {three[2].box, 1}};
}

/// What an empty place holds must not matter, and a box without an area is no target.
TargetList with_gaps(Rig& rig) {
  TargetList targets = scattered(rig, 9, 0.2, 0.6);
  targets[0].class_id = targets[4].class_id = -1;
  targets[2] = {};
  targets[5].box.width = targets[6].box.height = 0;
  return targets;
}

/// A rehearsal runs the kernel on whatever the arena holds.
TargetList with_rubbish(Rig& rig) {
  TargetList targets = scattered(rig, 9, 0.2, 0.6);
  targets[0].class_id = 3;
  targets[1].class_id = INT32_MAX;
  targets[2].box.x = targets[3].box.y = targets[4].box.width = NAN;
  targets[5].box.y = targets[5].box.height = INFINITY;
  return targets;
}

/// These differ in their targets and rules.
std::vector<Scene> scenes_of_targets() {
  const TargetList whole = {{{0.5F, 0.5F, 1, 1}, 1}, {{0.48F, 0.51F, 1.3F, 1.1F}, 2}};
  return {{.name = "no targets", .targets = always({{}, {}})},
          {.name = "targets smaller than a cell",
           .targets = [](Rig& rig) { return scattered(rig, 8, 0.03, 0.09); },
           .sizes = {{{7, 10}, {6, 8}, {5, 7}}},
           .farthest = 1},
          {.name = "targets that cover the image", .targets = always(whole), .farthest = 6},
          {.name = "distances beyond the last bin",
           .targets = always(whole),
           .sizes = {{{2, 36}, {1, 33}, {1, 1}}},
           .farthest = 15},
          {.name = "targets at and over the border",
           .targets = always({{{0.11F, 0.16F, 0.22F, 0.32F}, 0},
                              {{1, 1, 0.42F, 0.37F}, 1},
                              {{0.02F, 0.97F, 0.04F, 0.06F}, 2},
                              {{0.53F, -0.02F, 0.3F, 0.4F}, 1},
                              {{1.6F, 0.4F, 0.3F, 0.3F}, 0}})},
          {.name = "edges through the cells' centres",
           .targets = always({{{0.3125F, 0.3125F, 0.25F, 0.25F}, 0}, {{0.8125F, 0.6875F, 0.125F, 0.125F}, 2}}),
           .sizes = {{{8, 8}, {4, 8}, {8, 4}}},
           .farthest = 1},
          {.name = "identical targets", .targets = duplicated},
          {.name = "empty places among the targets", .targets = with_gaps},
          {.name = "rubbish among the targets", .targets = with_rubbish},
          {.name = "300 overlapping targets", .targets = [](Rig& rig) { return scattered(rig, 300, 0.1, 0.6); }},
          {.name = "a loss scale", .scaled = true},
          {.name = "other powers", .rules = {.score_power = 1, .iou_power = 2}}};
}

TEST(AnchorFreeReference, HasTheGradientOfItsLossWhileTheAssignmentIsHeld) {
  constexpr double step = 1e-5;
  Rig rig(DataType::fp32);
  const Scene scene = {.targets = [](Rig& own) { return scattered(own, 5, 0.2, 0.9); },
                       .padding = 1,
                       .sizes = {{{2, 3}, {2, 2}, {1, 1}}},
                       .farthest = 1};
  const kernel::AnchorFreeLoss call = scene.loss(rig);
  reference::Memory& memory = rig.memory();
  const reference::Assignment held = reference::assign(call, memory);
  reference::run(call, memory);

  int64_t moving = 0;
  const auto check = [&](const View& x, const View& dx) {
    for (int64_t index = 0; index < x.elements(); ++index) {
      const double value = memory.at(x, index);
      const auto loss_at = [&](double distance) {
        memory.at(x, index) = value + distance;
        return reference::loss_under(held, call, memory);
      };
      const double slope = (loss_at(step) - loss_at(-step)) / (2 * step);
      memory.at(x, index) = value;
      ASSERT_NEAR(memory.at(dx, index), slope, 1e-8) << "element " << index << " of buffer " << index_of(x.buffer);
      moving += std::abs(slope) > 1e-4 ? 1 : 0;
    }
  };
  for (int level = 0; level < pyramid_levels; ++level) {
    check(call.x.distances[level], call.dx.distances[level]);
    check(call.x.classes[level], call.dx.classes[level]);
  }
  EXPECT_GT(moving, 300) << "most cells should have a target";
}

}  // namespace

std::vector<KernelCase> anchor_free_cases() {
  Cases cases;
  const auto add_loss = [&](const Scene& scene) {
    cases.push_back({"anchor-free loss with " + scene.name, [=](Rig& rig) { return scene.loss(rig); }});
  };
  for (const Scene& scene : scenes_of_targets()) add_loss(scene);
  for (const Scene& scene : scenes_of_maps()) {
    add_loss(scene);
    cases.push_back({"anchor-free decode with " + scene.name, [=](Rig& rig) { return scene.decode(rig); }});
  }
  return cases;
}

}  // namespace snugnet::testing
