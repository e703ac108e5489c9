#pragma once

#include "maths/class_loss.hpp"
#include "maths/yolo_grid.hpp"

namespace snugnet {

/// One slot of YOLOv2's head, by the rules of AlexeyAB's Darknet. As in SlotLoss, it gathers the targets that concern
/// it, and a "delta" is the negative gradient.
template <class Element>
class RegionSlot {
 public:
  /// `cell` holds the values of all the slots of this one's cell.
  SNUGNET_PORTABLE RegionSlot(const YoloGrid& grid, const RegionRules& rules, const Slot& at, const Element* cell)
      : grid_(grid), rules_(rules), at_(at), cell_(cell), values_(cell + at.mask_index * grid.values_per_box()) {}

  SNUGNET_PORTABLE void decode(float* outputs) const {
    for (int value = 0; value < value_first_class; ++value) outputs[value] = grid_.decoded(at_, values_, value);
    for_each_class([&](int index, float probability) { outputs[value_first_class + index] = probability; });
  }

  /// Writes the gradient times `scale` over the zeros in `gradient`, and returns the sum of the squared deltas.
  /// Early in a run, a box without a target is drawn to its anchor.
  SNUGNET_PORTABLE float write_gradient(const TargetBox* targets, int64_t capacity, bool early, float scale,
                                        Element* gradient) const {
    const Box box = grid_.box(at_, values_);
    const TargetBox* own = nullptr;  // of several, the last
    float best_iou = 0;
    for (const TargetBox* target = targets; target < targets + capacity && target->class_id >= 0; ++target) {
      best_iou = greater(best_iou, iou(box, target->box));
      if (claims(target->box)) own = target;
    }
    float squares = 0;
    const auto write = [&](int value, float delta) {
      gradient[value] = -scale * delta;
      squares += square(delta);
    };
    const auto pull_logistic = [&](int value, float weight, float target) {
      const float output = logistic(values_[value]);
      write(value, weight * (target - output) * output * (1 - output));
    };
    const auto pull_box = [&](float weight, float x, float y, float width, float height) {
      pull_logistic(value_x, weight, x);
      pull_logistic(value_y, weight, y);
      write(value_width, weight * (logf(width) - static_cast<float>(values_[value_width])));
      write(value_height, weight * (logf(height) - static_cast<float>(values_[value_height])));
    };
    if (own == nullptr) {
      if (best_iou <= rules_.ignore_iou) pull_logistic(value_object, rules_.background_weight, 0);
      if (early) pull_box(0.01F, 0.5F, 0.5F, 1, 1);
      return squares;
    }
    const Anchor& anchor = grid_.anchors[at_.mask_index];
    pull_box(rules_.box_weight, own->box.x * static_cast<float>(grid_.columns) - static_cast<float>(at_.column),
             own->box.y * static_cast<float>(grid_.rows) - static_cast<float>(at_.row), own->box.width / anchor.width,
             own->box.height / anchor.height);
    pull_logistic(value_object, rules_.object_weight, rules_.rescores ? iou(box, own->box) : 1);
    for_each_class([&](int index, float probability) {
      write(value_first_class + index, rules_.class_weight * ((index == own->class_id ? 1.F : 0.F) - probability));
    });
    return squares;
  }

 private:
  template <class Use>
  SNUGNET_PORTABLE void for_each_class(const Use& use) const {
    const auto value = [first = values_ + value_first_class](int64_t index) -> float { return first[index]; };
    const Softmax softmax(grid_.classes, value);
    for (int index = 0; index < grid_.classes; ++index) use(index, rules_.softmax ? softmax(index) : value(index));
  }

  /// A target goes to its centre's cell, and there to the slot that is nearest its shape.
  SNUGNET_PORTABLE bool claims(const Box& target) const {
    if (!grid_.holds_centre(at_, target)) return false;
    int best = 0;
    float best_fit = 0;
    for (int index = 0; index < grid_.anchor_count; ++index) {
      const Element* values = cell_ + index * grid_.values_per_box();
      const auto growth = [&](BoxValue value) { return rules_.matches_anchors ? 1 : grid_.size(values[value]); };
      const Box shape = {0, 0, grid_.anchors[index].width * growth(value_width),
                         grid_.anchors[index].height * growth(value_height)};
      if (const float fit = iou(shape, {0, 0, target.width, target.height}); fit > best_fit) {
        best_fit = fit;
        best = index;
      }
    }
    return best == at_.mask_index;
  }

  const YoloGrid& grid_;
  const RegionRules& rules_;
  Slot at_;
  const Element* cell_;
  const Element* values_;
};

}  // namespace snugnet
