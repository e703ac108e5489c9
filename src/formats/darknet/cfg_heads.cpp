#include "formats/darknet/cfg_heads.hpp"

#include <fmt/core.h>

#include "formats/darknet/cfg_foreign_keys.hpp"
#include "formats/darknet/cfg_recipe.hpp"
#include "formats/darknet/cfg_words.hpp"

namespace snugnet::cfg {
namespace {

constexpr Word<BoxLoss> box_losses[] = {{"mse", BoxLoss::mse},
                                        {"iou", BoxLoss::iou},
                                        {"giou", BoxLoss::giou},
                                        {"diou", BoxLoss::diou},
                                        {"ciou", BoxLoss::ciou}};

float label_smoothing_of(Section& net) { return net.real("label_smooth_eps", 0.0F, fraction); }

std::vector<Anchor> read_anchors(Section& section, const Warn& warn) {
  section.require("anchors", "10,14, 23,27, 37,58");
  const std::vector<double> sides = section.reals("anchors", {0.001, no_limit});
  std::vector<Anchor> anchors(section.integer("num", 1, {1, max_anchors}));
  const std::string counts = fmt::format("num={} takes {} numbers, a width and a height each, and there are {}",
                                         anchors.size(), 2 * anchors.size(), sides.size());
  if (sides.size() < 2 * anchors.size()) {
    throw section.fault("anchors", counts, "List the anchors of all heads, and set num to their count.");
  }
  if (sides.size() > 2 * anchors.size()) warn(section.about("anchors", counts + ", so the last are ignored"));
  for (size_t i = 0; i < anchors.size(); ++i) {
    anchors[i] = {static_cast<float>(sides[2 * i]), static_cast<float>(sides[2 * i + 1])};
  }
  return anchors;
}

std::vector<int> read_mask(Section& section, int anchors) {
  const std::vector<int64_t> given = section.integers("mask", from_zero);
  if (given.size() > anchors || std::ranges::any_of(given, [&](int64_t anchor) { return anchor >= anchors; })) {
    throw section.fault("mask", fmt::format("num={} gives only anchors 0 to {}", anchors, anchors - 1),
                        "Name some of those, each once, or set num to the count of all heads' anchors.");
  }
  std::vector<int> mask(given.begin(), given.end());
  for (int anchor = 0; given.empty() && anchor < anchors; ++anchor) mask.push_back(anchor);
  return mask;
}

/// The joints of FLIC, LSP and MPII, which their count tells apart.
JointHead usual_skeleton(int64_t joints) {
  if (joints == 7) return {7, {{0, 6}, {1, 5}, {2, 4}}, {{0, 1}, {1, 2}, {2, 3}, {2, 4}, {3, 4}, {4, 5}, {5, 6}}};
  JointHead head = {joints};
  if (joints == 14) {
    head.mirrored = {{0, 5}, {1, 4}, {2, 3}, {6, 11}, {7, 10}, {8, 9}};
    head.limbs = {{0, 1}, {1, 2}, {2, 3},  {3, 4},  {4, 5},  {2, 8},   {3, 9},
                  {6, 7}, {7, 8}, {8, 12}, {9, 12}, {9, 10}, {10, 11}, {12, 13}};
  } else if (joints == 16) {
    head.mirrored = {{0, 5}, {1, 4}, {2, 3}, {10, 15}, {11, 14}, {12, 13}};
    head.limbs = {{0, 1}, {1, 2},  {2, 6},   {3, 6},   {3, 4},  {4, 5},   {6, 7},  {7, 8},
                  {8, 9}, {7, 12}, {11, 12}, {10, 11}, {7, 13}, {13, 14}, {14, 15}};
  }
  return head;
}

void read_pairs(Section& section, std::string_view key, int64_t joints, JointHead::Pairs& pairs) {
  const std::vector<int64_t> given = section.integers(key, {0, static_cast<double>(joints - 1)});
  if (given.size() % 2 != 0) throw section.fault(key, "the last joint has no partner", "List pairs, like 0,6, 1,5.");
  if (!given.empty()) pairs.clear();
  for (size_t index = 0; index < given.size(); index += 2) pairs.emplace_back(given[index], given[index + 1]);
}

YoloHead read_yolo_head(Section& section, ModelDraft& model) {
  YoloHead head;
  head.classes = section.integer("classes", 20, class_count);
  head.anchors = read_anchors(section, model.warn);
  head.mask = read_mask(section, static_cast<int>(head.anchors.size()));
  head.coding = {.centre_scale = section.real("scale_x_y", 1.0F, {0.1, 10}), .squashed = section.flag("new_coords")};
  head.loss = {.box_loss = section.word("iou_loss", BoxLoss::mse, box_losses),
               .box_weight = section.real("iou_normalizer", 0.75F, from_zero),
               .object_weight = section.real("obj_normalizer", 1.0F, from_zero),
               .gradient_weight = section.real("delta_normalizer", 1.0F, from_zero),
               .max_box_delta = section.real("max_delta", FLT_MAX, from_zero),
               .ignore_iou = section.real("ignore_thresh", 0.5F, fraction),
               .truth_iou = section.real("truth_thresh", 1.0F, fraction),
               .extra_anchor_iou = section.real("iou_thresh", 1.0F, fraction),
               .label_smoothing = section.real("label_smooth_eps", label_smoothing_of(model.net), fraction),
               .smooth_objectness = section.flag("objectness_smooth")};
  return head;
}

void append_box_head(Section& section, ModelDraft& model, const Operation& head) {
  model.append(head);
  read_head_recipe(section, model.recipe);
}

/// The weight of its squared error.
float read_cost(Section& section, const Warn& warn) {
  check_foreign_keys(section, "cost", warn);
  // Probabilities are within 1 of their targets, and there the three are the same.
  static constexpr Word<bool> types[] = {{"sse", true}, {"masked", true}, {"smooth", true}};
  section.word("type", true, types);
  return section.real("scale", 1.0F, from_zero);
}

}  // namespace

void read_yolo(Section& section, ModelDraft& model) { append_box_head(section, model, read_yolo_head(section, model)); }

void read_gaussian_yolo(Section& section, ModelDraft& model) {
  YoloHead head = read_yolo_head(section, model);
  head.coding.gaussian = true;
  head.loss.deviation_weight = section.real("uc_normalizer", 1.0F, from_zero);
  append_box_head(section, model, head);
}

void read_region(Section& section, ModelDraft& model) {
  const RegionHead head = {section.integer("classes", 20, class_count),
                           read_anchors(section, model.warn),
                           {.box_weight = section.real("coord_scale", 1.0F, from_zero),
                            .object_weight = section.real("object_scale", 1.0F, from_zero),
                            .background_weight = section.real("noobject_scale", 1.0F, from_zero),
                            .class_weight = section.real("class_scale", 1.0F, from_zero),
                            .ignore_iou = section.real("thresh", 0.5F, fraction),
                            .softmax = section.flag("softmax"),
                            .matches_anchors = section.flag("bias_match"),
                            .rescores = section.flag("rescore")}};
  append_box_head(section, model, head);
}

void read_softmax(Section& section, ModelDraft& model) {
  ClassHead head = {{section.real("temperature", 1.0F, {0.001, 1000}), label_smoothing_of(model.net)}};
  for (Section& next : model.unread) {
    if (kind_of(next) == LayerKind::cost) head.rules.squared_error += read_cost(next, model.warn);
  }
  model.append(head);
  read_classifier_recipe(model.net, model.network().input, model.recipe);
  model.net_kind = "classifier's net";
}

void read_joints(Section& section, ModelDraft& model) {
  section.require("joints", "14");
  JointHead head = usual_skeleton(section.integer("joints", 0, joint_count));
  read_pairs(section, "symmetric_joints", head.joints, head.mirrored);
  read_pairs(section, "limbs", head.joints, head.limbs);
  model.append(head);
  read_pose_recipe(model.net, section, model.recipe);
  // Without pairs a mirrored left hand would be taught as a left hand, so only an explicit flip=1 mirrors.
  model.recipe.augmentation.flip = model.net.flag("flip", !head.mirrored.empty());
  if (model.recipe.augmentation.flip && head.mirrored.empty()) {
    model.warn(
        section.about("symmetric_joints", "flip=1 mirrors images, but left and right joints do not change places"));
  }
  model.net_kind = "pose model's net";
}

}  // namespace snugnet::cfg
