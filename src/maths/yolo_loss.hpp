#pragma once

#include "maths/box_delta.hpp"
#include "maths/yolo_grid.hpp"

namespace snugnet {

/// What the reported loss is made of.
struct YoloSums {
  float box_squares = 0;
  float other_squares = 0;  // objectness and classes
  float missed_overlap = 0;
  float matches = 0;

  SNUGNET_PORTABLE YoloSums operator+(const YoloSums& more) const {
    return {box_squares + more.box_squares, other_squares + more.other_squares, missed_overlap + more.missed_overlap,
            matches + more.matches};
  }

  /// Darknet's figure for one head and mini-batch. Under the IoU losses it is not the function being minimised.
  SNUGNET_PORTABLE float loss(const YoloLossRules& rules, const BoxCoding& coding) const {
    if (rules.box_loss == BoxLoss::mse || coding.gaussian) return box_squares + other_squares;
    return rules.box_weight * missed_overlap / greater(matches, 1) + rules.object_weight * other_squares;
  }

  /// Takes in the sums of earlier tiles, and hands them on. Either address may be null.
  SNUGNET_PORTABLE void report(const YoloLossRules& rules, const BoxCoding& coding, float share, YoloSums* carried,
                               float* total) const {
    const YoloSums all = carried != nullptr ? * carried = *carried + *this : *this;
    if (total != nullptr) *total += share * all.loss(rules, coding);
  }
};

/// The loss of one slot. Each slot gathers the targets that concern it, so slots are independent of each other, and
/// the result has no order of summation to vary. A "delta" is Darknet's: target minus output, the negative gradient.
template <class Element>
class SlotLoss {
 public:
  /// `values` are the slot's own; `targets` are its image's, `capacity` at most.
  SNUGNET_PORTABLE SlotLoss(const YoloGrid& grid, const YoloLossRules& rules, const Slot& at, const Element* values,
                            const TargetBox* targets, int64_t capacity)
      : grid_(grid), rules_(rules), at_(at), values_(values), targets_(targets), box_(grid.box(at, values)) {
    for (; count_ < capacity && targets[count_].class_id >= 0; ++count_) {
      if (const float overlap = iou(box_, targets[count_].box); overlap > best_iou_) {
        best_iou_ = overlap;
        best_ = count_;
      }
    }
  }

  /// Writes the gradient times `scale` over the zeros in `gradient`.
  SNUGNET_PORTABLE YoloSums write_gradient(Element* gradient, float scale) const {
    const float factor = -scale * rules_.gradient_weight;
    YoloSums sums;
    Pull pull;
    if (promoted()) add_pull(targets_[best_].box, pull);
    for (int target = 0; target < count_; ++target) {
      const Box& box = targets_[target].box;
      if (!claims(box)) continue;
      add_pull(box, pull);
      sums.missed_overlap += 1 - (rules_.box_loss == BoxLoss::giou ? generalised_iou(box_, box) : iou(box_, box));
      sums.matches += 1;
    }

    const float object = object_delta(sums.matches > 0);
    gradient[grid_.channel(value_object)] = factor * object;
    sums.other_squares = square(object);
    if (sums.matches == 0 && !promoted()) return sums;

    const int rising_classes = write_classes(gradient, factor, sums);
    const bool shared = (grid_.coding.gaussian || (rules_.extra_anchor_iou < 1 && object != 0)) && rising_classes > 0;
    const float share = shared ? 1 / static_cast<float>(rising_classes) : 1;
    const auto write_box = [&](const BoxDelta& box, int offset) {
      const auto write = [&](BoxValue value, float delta) {
        gradient[grid_.channel(value) + offset] = factor * share * delta;
        sums.box_squares += square(share * delta);
      };
      write(value_x, box.across.centre);
      write(value_y, box.down.centre);
      write(value_width, box.across.size);
      write(value_height, box.down.size);
    };
    write_box(pull.box, 0);
    if (grid_.coding.gaussian) write_box(pull.deviations, 1);
    return sums;
  }

 private:
  struct Pull {
    BoxDelta box, deviations;
  };

  SNUGNET_PORTABLE float raw(int value) const { return values_[grid_.channel(value)]; }
  SNUGNET_PORTABLE float probability(int value) const { return grid_.probability(raw(value)); }
  SNUGNET_PORTABLE bool promoted() const { return best_iou_ > rules_.truth_iou; }

  /// A target goes to its centre's cell: to the anchor nearest its shape, and to any other that is near enough.
  SNUGNET_PORTABLE bool claims(const Box& target) const {
    if (!grid_.holds_centre(at_, target)) return false;
    const auto fit = [&](int anchor) {
      return iou({0, 0, grid_.anchors[anchor].width, grid_.anchors[anchor].height},
                 {0, 0, target.width, target.height});
    };
    const int own = grid_.mask[at_.mask_index];
    if (rules_.extra_anchor_iou < 1 && fit(own) > rules_.extra_anchor_iou) return true;
    for (int anchor = 0; anchor < grid_.anchor_count; ++anchor) {
      if (anchor < own ? fit(anchor) >= fit(own) : anchor > own && fit(anchor) > fit(own)) return false;
    }
    return true;
  }

  SNUGNET_PORTABLE void add_pull(const Box& target, Pull& total) const {
    const float weight = 2 - target.area();
    BoxDelta pull = rules_.box_loss == BoxLoss::mse ? error(target, weight * rules_.box_weight) : overlap_pull(target);
    if (grid_.coding.gaussian) {
      const Pull likelihood = likelihood_pull(error(target, 1), weight);
      if (rules_.box_loss == BoxLoss::mse) pull = likelihood.box;
      total.deviations += likelihood.deviations;
    }
    total.box += pull;
  }

  /// From the slot's values to those that would give the target, times `weight`.
  SNUGNET_PORTABLE BoxDelta error(const Box& target, float weight) const {
    const Anchor& anchor = grid_.anchors[grid_.mask[at_.mask_index]];
    const auto centre = [&](float fraction, int cells, int cell, BoxValue value) {
      return weight * (fraction * static_cast<float>(cells) - static_cast<float>(cell) - grid_.centre(raw(value)));
    };
    const auto size = [&](float anchors, BoxValue value) { return weight * (grid_.raw_size(anchors) - raw(value)); };
    return {{centre(target.x, grid_.columns, at_.column, value_x), size(target.width / anchor.width, value_width)},
            {centre(target.y, grid_.rows, at_.row, value_y), size(target.height / anchor.height, value_height)}};
  }

  SNUGNET_PORTABLE float bounded(float delta) const {
    return fabsf(delta) <= FLT_MAX ? clamped(delta, -rules_.max_box_delta, rules_.max_box_delta) : 0;
  }

  SNUGNET_PORTABLE BoxDelta overlap_pull(const Box& target) const {
    const auto weighted = [&](float delta) { return bounded(delta * rules_.box_weight); };
    const auto growth = [&](BoxValue value) { return grid_.coding.squashed ? 1 : expf(raw(value)); };
    const BoxDelta delta = iou_delta(rules_.box_loss, box_, target);
    return {{weighted(delta.across.centre), weighted(delta.across.size * growth(value_width))},
            {weighted(delta.down.centre), weighted(delta.down.size * growth(value_height))}};
  }

  /// The gradient of the Gaussian log-likelihood. Darknet's lowers the density, and vanishes for far targets.
  SNUGNET_PORTABLE Pull likelihood_pull(const BoxDelta& errors, float weight) const {
    constexpr float root_of_two_pi = 2.50662827F;
    const auto along = [&](BoxValue value, float error, float& on_mean, float& on_deviation) {
      const float deviation = logistic(values_[grid_.channel(value) + 1]);
      const float padded = deviation + 0.3F;
      const float score = error / deviation;
      const float density = expf(-square(score) / 2) / (root_of_two_pi * padded);
      const float grip = weight / 2 * density / (density + 1e-9F);
      on_mean = bounded(rules_.box_weight * grip * score / deviation);
      on_deviation = bounded(rules_.deviation_weight * grip * (square(score) / deviation - 1 / padded));
    };
    Pull pull;
    along(value_x, errors.across.centre, pull.box.across.centre, pull.deviations.across.centre);
    along(value_y, errors.down.centre, pull.box.down.centre, pull.deviations.down.centre);
    along(value_width, errors.across.size, pull.box.across.size, pull.deviations.across.size);
    along(value_height, errors.down.size, pull.box.down.size, pull.deviations.down.size);
    return pull;
  }

  SNUGNET_PORTABLE bool names_a_class() const {
    for (int index = 0; index < grid_.classes; ++index) {
      if (probability(value_first_class + index) > 0.25F) return true;
    }
    return false;
  }

  SNUGNET_PORTABLE float object_delta(bool claimed) const {
    const float object = probability(value_object);
    const bool smooth = rules_.smooth_objectness;
    float target = 0;
    if (best_iou_ > rules_.ignore_iou && names_a_class()) target = smooth ? best_iou_ : object;
    if (promoted()) target = smooth ? square(best_iou_) : 1;
    // As in Darknet, under smooth objectness a claim does not change a target that already pulls.
    if (claimed && (!smooth || target == object)) target = 1;
    return rules_.object_weight * (target - object);
  }

  /// Returns how many classes are pushed up.
  SNUGNET_PORTABLE int write_classes(Element* gradient, float factor, YoloSums& sums) const {
    constexpr int word = 64;
    const float smoothing = rules_.label_smoothing / 2;
    int rising = 0;
    for (int first = 0; first < grid_.classes; first += word) {
      uint64_t claimed = 0;
      for (int target = 0; target < count_; ++target) {
        const int bit = targets_[target].class_id - first;
        if (bit >= 0 && bit < word && claims(targets_[target].box)) claimed |= uint64_t{1} << bit;
      }
      for (int index = first; index < first + word && index < grid_.classes; ++index) {
        float target = smoothing;
        if (promoted() && index == targets_[best_].class_id) {
          target = rules_.smooth_objectness ? square(best_iou_) : 1 - smoothing;
        }
        if (((claimed >> (index - first)) & 1U) != 0) target = 1 - smoothing;
        const float delta = target - probability(value_first_class + index);
        gradient[grid_.channel(value_first_class + index)] = factor * delta;
        sums.other_squares += square(delta);
        rising += delta > 0 ? 1 : 0;
      }
    }
    return rising;
  }

  const YoloGrid& grid_;
  const YoloLossRules& rules_;
  Slot at_;
  const Element* values_;
  const TargetBox* targets_;
  Box box_;
  int count_ = 0;
  int best_ = 0;
  float best_iou_ = 0;
};

}  // namespace snugnet
