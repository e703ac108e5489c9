// The YOLO loss as its rules are stated: first every prediction, then every truth in turn.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "reference/memory.hpp"

namespace snugnet::reference {
namespace {

/// Centre x, centre y, width, height.
using Shape4 = std::array<double, 4>;

double low(const Shape4& box, int axis) { return box[axis] - box[axis + 2] / 2; }
double high(const Shape4& box, int axis) { return box[axis] + box[axis + 2] / 2; }

struct Pair {
  Shape4 a, b;

  double overlap(int axis) const {
    return std::min(high(a, axis), high(b, axis)) - std::max(low(a, axis), low(b, axis));
  }
  double span(int axis) const { return std::max(high(a, axis), high(b, axis)) - std::min(low(a, axis), low(b, axis)); }
  bool apart() const { return overlap(0) <= 0 || overlap(1) <= 0; }
  double areas() const { return a[2] * a[3] + b[2] * b[3]; }
  double diagonal() const { return span(0) * span(0) + span(1) * span(1); }
  double distance() const { return std::pow(a[0] - b[0], 2) + std::pow(a[1] - b[1], 2); }

  // Darknet's derivative does not stop at zero overlap.
  double signed_union() const { return areas() - overlap(0) * overlap(1); }
  double signed_iou() const { return overlap(0) * overlap(1) / signed_union(); }

  double iou() const { return apart() ? 0 : signed_iou(); }
  double giou() const { return iou() - 1 + (apart() ? areas() : signed_union()) / (span(0) * span(1)); }
};

/// Darknet's direction for the IoU losses: finite differences, with its departures from the gradient applied.
Shape4 iou_direction(BoxLoss loss, const Pair& pair) {
  Shape4 delta;
  for (int value = 0; value < 4; ++value) {
    const auto derivative = [&](const std::function<double(const Pair&)>& measure) {
      constexpr double step = 1e-8;
      Pair more = pair;
      Pair less = pair;
      more.a[value] += step;
      less.a[value] -= step;
      return (measure(more) - measure(less)) / (2 * step);
    };
    const bool is_size = value >= 2;
    const bool overlap_counts = pair.signed_union() > 0 && (loss == BoxLoss::iou || !pair.apart());
    delta[value] = overlap_counts ? derivative(&Pair::signed_iou) : 0;
    if (loss == BoxLoss::giou)
      delta[value] += derivative([](const Pair& at) { return at.signed_union() / (at.span(0) * at.span(1)); });
    if (is_size) delta[value] *= 2;
    if (loss != BoxLoss::diou && loss != BoxLoss::ciou) continue;
    const double hull_term = derivative(&Pair::diagonal) * pair.distance() / std::pow(pair.diagonal(), 2);
    delta[value] += (is_size ? hull_term : -hull_term) - derivative(&Pair::distance) / pair.diagonal();
    if (loss != BoxLoss::ciou) continue;
    const auto aspect = [](const Pair& at) {
      return std::pow(2 / std::numbers::pi * (std::atan2(at.b[2], at.b[3]) - std::atan2(at.a[2], at.a[3])), 2);
    };
    const double weight = aspect(pair) / (1 - pair.signed_iou() + aspect(pair) + 1e-6);
    delta[value] -= weight * derivative(aspect) * (pair.a[2] * pair.a[2] + pair.a[3] * pair.a[3]);
  }
  return delta;
}

/// Values count as they are decoded, and then come a Gaussian head's four deviations.
int channel_of(const YoloGrid& grid, int mask_index, int value) {
  const int decoded = 5 + grid.classes;
  if (!grid.coding.gaussian) return mask_index * decoded + value;
  return mask_index * (decoded + 4) + (value < 4 ? 2 * value : value < decoded ? value + 4 : 2 * (value - decoded) + 1);
}

struct Prediction {
  std::vector<double> outputs;  // after the logistic and the centre scale
  std::vector<double> deviations;
  Shape4 box;
  std::array<double, 2> cell, cells, anchor;

  Prediction(const YoloGrid& grid, Memory& memory, const View& x, int64_t image, int row, int column, int mask_index) {
    const int values = 5 + grid.classes;
    for (int value = 0; value < values; ++value) {
      double output = memory.at(x, image, row, column, channel_of(grid, mask_index, value));
      if (!grid.coding.squashed && value != 2 && value != 3) output = 1 / (1 + std::exp(-output));
      if (value < 2) output = output * grid.coding.centre_scale - (grid.coding.centre_scale - 1.0) / 2;
      outputs.push_back(output);
    }
    for (int value = values; grid.coding.gaussian && value < values + 4; ++value) {
      deviations.push_back(1 / (1 + std::exp(-memory.at(x, image, row, column, channel_of(grid, mask_index, value)))));
    }
    cell = {1.0 * column, 1.0 * row};
    cells = {1.0 * grid.columns, 1.0 * grid.rows};
    anchor = {grid.anchors[grid.mask[mask_index]].width, grid.anchors[grid.mask[mask_index]].height};
    for (const int axis : {0, 1}) {
      const double size = outputs[axis + 2];
      box[axis] = (cell[axis] + outputs[axis]) / cells[axis];
      box[axis + 2] = anchor[axis] * (grid.coding.squashed ? 4 * size * size : std::exp(size));
    }
  }
};

/// An image's predictions, by row, column and mask.
std::vector<Prediction> predictions(const YoloGrid& grid, Memory& memory, const View& x, int64_t image) {
  std::vector<Prediction> all;
  for (int row = 0; row < grid.rows; ++row) {
    for (int column = 0; column < grid.columns; ++column) {
      for (int index = 0; index < grid.mask_count; ++index)
        all.emplace_back(grid, memory, x, image, row, column, index);
    }
  }
  return all;
}

Shape4 to_doubles(const Box& box) { return {box.x, box.y, box.width, box.height}; }

class ImageLoss {
 public:
  ImageLoss(const kernel::YoloLoss& call, Memory& memory, int64_t image)
      : grid_(call.grid), rules_(call.rules), slots_(predictions(grid_, memory, call.x, image)) {
    for (int64_t index = 0; index < call.targets_per_image(); ++index) {
      const auto truth = memory.load<TargetBox>(call.targets, image * call.targets_per_image() + index);
      if (truth.class_id < 0) break;
      targets_.push_back(truth);
    }
    deltas.assign(slots_.size(), std::vector<double>(5 + grid_.classes + slots_.front().deviations.size()));
    for (size_t slot = 0; slot < slots_.size(); ++slot) judge(slot);
    for (const TargetBox& truth : targets_) assign(truth);
    for (std::vector<double>& delta : deltas) {
      const auto classes = delta.begin() + 5;
      const auto rising = std::count_if(classes, classes + grid_.classes, [](double value) { return value > 0; });
      if (rising == 0 || (!grid_.coding.gaussian && (rules_.extra_anchor_iou >= 1 || delta[4] == 0))) continue;
      for (int value = 0; value < std::ssize(delta); ++value) {
        if (value < 4 || value >= 5 + grid_.classes) delta[value] /= static_cast<double>(rising);
      }
    }
  }

  std::vector<std::vector<double>> deltas;
  std::vector<double> missed_overlaps;

 private:
  void judge(size_t slot) {
    const std::vector<double>& outputs = slots_[slot].outputs;
    const auto overlap = [&](const TargetBox& truth) { return Pair{slots_[slot].box, to_doubles(truth.box)}.iou(); };
    const auto best = std::ranges::max_element(targets_, {}, overlap);
    const double iou = best == targets_.end() ? 0 : overlap(*best);
    double& object = deltas[slot][4];
    object = -rules_.object_weight * outputs[4];
    if (iou > rules_.ignore_iou && *std::max_element(outputs.begin() + 5, outputs.end()) > 0.25) {
      object = rules_.smooth_objectness ? rules_.object_weight * (iou - outputs[4]) : 0;
    }
    if (iou <= rules_.truth_iou) return;
    object = rules_.object_weight * ((rules_.smooth_objectness ? iou * iou : 1) - outputs[4]);
    pull(slot, *best);
    if (rules_.smooth_objectness) deltas[slot][5 + best->class_id] = iou * iou - outputs[5 + best->class_id];
  }

  void assign(const TargetBox& truth) {
    std::vector<double> fits(grid_.anchor_count);
    std::transform(grid_.anchors, grid_.anchors + grid_.anchor_count, fits.begin(), [&](const Anchor& anchor) {
      return Pair{{0, 0, anchor.width, anchor.height}, {0, 0, truth.box.width, truth.box.height}}.iou();
    });
    const auto best = std::ranges::max_element(fits) - fits.begin();
    const int row = std::min(static_cast<int>(1.0 * truth.box.y * grid_.rows), grid_.rows - 1);
    const int column = std::min(static_cast<int>(1.0 * truth.box.x * grid_.columns), grid_.columns - 1);
    for (int index = 0; index < grid_.mask_count; ++index) {
      if (grid_.mask[index] != best && fits[grid_.mask[index]] <= rules_.extra_anchor_iou) continue;
      const size_t slot = (row * grid_.columns + column) * grid_.mask_count + index;
      if (!rules_.smooth_objectness || deltas[slot][4] == 0)
        deltas[slot][4] = rules_.object_weight * (1 - slots_[slot].outputs[4]);
      pull(slot, truth);
      const Pair pair = {slots_[slot].box, to_doubles(truth.box)};
      missed_overlaps.push_back(1 - (rules_.box_loss == BoxLoss::giou ? pair.giou() : pair.iou()));
    }
  }

  void pull(size_t slot, const TargetBox& truth) {
    const Prediction& own = slots_[slot];
    std::vector<double>& delta = deltas[slot];
    const bool first = delta[5 + truth.class_id] == 0;
    for (int index = 0; index < grid_.classes; ++index) {
      const double target = (index == truth.class_id ? 1 - rules_.label_smoothing : 0) + rules_.label_smoothing / 2;
      if (first || index == truth.class_id) delta[5 + index] = target - own.outputs[5 + index];
    }

    const Shape4 box = to_doubles(truth.box);
    const Shape4 direction = iou_direction(rules_.box_loss, {own.box, box});
    const bool squashed = grid_.coding.squashed;
    for (int value = 0; value < 4; ++value) {
      const int axis = value % 2;
      const double anchors = box[value] / own.anchor[axis];
      const double target = value < 2  ? box[axis] * own.cells[axis] - own.cell[axis]
                            : squashed ? std::sqrt(anchors / 4)
                                       : std::log(anchors);
      const double error = target - own.outputs[value];
      const auto bounded = [&](double step) {
        return std::clamp<double>(step, -rules_.max_box_delta, rules_.max_box_delta);
      };
      double on_mean = (2 - box[2] * box[3]) * rules_.box_weight * error;
      if (grid_.coding.gaussian) {  // the derivatives of the logarithm of Darknet's density, by finite differences
        const auto likelihood = [&](double mean_step, double deviation_step) {
          const double deviation = own.deviations[value] + deviation_step;
          const double density = std::exp(-std::pow((error - mean_step) / deviation, 2) / 2) /
                                 (std::sqrt(2 * std::numbers::pi) * (deviation + 0.3));
          return (2 - box[2] * box[3]) / 2 * std::log(density + 1e-9);
        };
        constexpr double step = 1e-7;
        on_mean = bounded(rules_.box_weight * (likelihood(step, 0) - likelihood(-step, 0)) / (2 * step));
        delta[5 + grid_.classes + value] +=
            bounded(rules_.deviation_weight * (likelihood(0, step) - likelihood(0, -step)) / (2 * step));
      }
      const double growth = value < 2 || squashed ? 1 : std::exp(own.outputs[value]);
      delta[value] +=
          rules_.box_loss == BoxLoss::mse ? on_mean : bounded(direction[value] * growth * rules_.box_weight);
    }
  }

  const YoloGrid& grid_;
  const YoloLossRules& rules_;
  std::vector<Prediction> slots_;
  std::vector<TargetBox> targets_;
};

}  // namespace

void run(const kernel::YoloLoss& call, Memory& memory) {
  const double scale = call.loss_scale ? memory.load<LossScale>(call.loss_scale).scale : 1;
  const int per_pixel = call.grid.mask_count;
  double box_squares = 0;
  double other_squares = 0;
  double missed = 0;
  double matches = 0;
  for (int64_t index = 0; index < call.dx.elements(); ++index) memory.at(call.dx, index) = 0;
  for (int64_t image = 0; image < call.x.images; ++image) {
    const ImageLoss loss(call, memory, image);
    for (int slot = 0; slot < std::ssize(loss.deltas); ++slot) {
      for (int value = 0; value < std::ssize(loss.deltas[slot]); ++value) {
        const double delta = loss.deltas[slot][value];
        (value < 4 ? box_squares : other_squares) += delta * delta;
        memory.at(call.dx, image, 0, slot / per_pixel, channel_of(call.grid, slot % per_pixel, value)) =
            -delta * scale * call.rules.gradient_weight;
      }
    }
    for (const double own : loss.missed_overlaps) missed += own;
    matches += static_cast<double>(loss.missed_overlaps.size());
  }
  const double overlap_loss =
      call.rules.box_weight * missed / std::max(matches, 1.0) + call.rules.object_weight * other_squares;
  memory.at(call.loss, 0) +=
      call.share *
      (call.rules.box_loss == BoxLoss::mse || call.grid.coding.gaussian ? box_squares + other_squares : overlap_loss);
}

void run(const kernel::YoloDecode& call, Memory& memory) {
  int64_t index = 0;
  for (int64_t image = 0; image < call.x.images; ++image) {
    for (const Prediction& own : predictions(call.grid, memory, call.x, image)) {
      const double certainty = 1 - std::accumulate(own.deviations.begin(), own.deviations.end(), 0.0) / 4;
      for (size_t value = 0; value < own.outputs.size(); ++value) {
        memory.at(call.boxes, index++) = value < 4 ? own.box[value] : own.outputs[value] * (value == 4 ? certainty : 1);
      }
    }
  }
}

}  // namespace snugnet::reference
