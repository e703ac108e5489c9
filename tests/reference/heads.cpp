// The heads other than YOLO's.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/memory.hpp"

namespace snugnet::reference {
namespace {

using Row = std::vector<double>;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

Row softmax(Row values, double temperature) {
  for (double& value : values) value = std::exp(value / temperature);
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= sum;
  return values;
}

Row probabilities(Memory& memory, const View& x, int64_t image, int64_t classes, double temperature) {
  Row logits;
  while (std::ssize(logits) < classes) logits.push_back(memory.planar(x, image, std::ssize(logits)));
  return softmax(logits, temperature);
}

double scale_of(const kernel::Loss& call, Memory& memory) {
  return call.loss_scale ? memory.load<LossScale>(call.loss_scale).scale : 1;
}

/// Of boxes that are centre x, centre y, width and height.
double overlap(const Row& a, const Row& b) {
  double shared = 1;
  for (const int axis : {0, 1}) {
    shared *= std::max(0.0, std::min(a[axis] + a[axis + 2] / 2, b[axis] + b[axis + 2] / 2) -
                                std::max(a[axis] - a[axis + 2] / 2, b[axis] - b[axis + 2] / 2));
  }
  return shared / (a[2] * a[3] + b[2] * b[3] - shared);
}

struct RegionPrediction {
  Row raw, decoded, delta, cell, cells, anchor;

  void pull_box(const Row& box, double weight) {
    for (const int axis : {0, 1}) {
      const double centre = sigmoid(raw[axis]);
      delta[axis] = weight * (box[axis] * cells[axis] - cell[axis] - centre) * centre * (1 - centre);
      delta[axis + 2] = weight * (std::log(box[axis + 2] / anchor[axis]) - raw[axis + 2]);
    }
  }
  void pull_object(double target, double weight) {
    delta[4] = weight * (target - decoded[4]) * decoded[4] * (1 - decoded[4]);
  }
};

/// An image's, by row, column and anchor.
std::vector<RegionPrediction> region_predictions(const YoloGrid& grid, const RegionRules& rules, Memory& memory,
                                                 const View& x, int64_t image) {
  std::vector<RegionPrediction> all;
  const int values = 5 + grid.classes;
  for (int slot = 0; slot < grid.slots_per_image(); ++slot) {
    const int anchor = slot % grid.anchor_count;
    const int row = slot / grid.anchor_count / grid.columns;
    const int column = slot / grid.anchor_count % grid.columns;
    const double* first = &memory.at(x, image, row, column, int64_t{anchor} * values);
    RegionPrediction own = {.raw = {first, first + values},
                            .delta = Row(values),
                            .cell = {1.0 * column, 1.0 * row},
                            .cells = {1.0 * grid.columns, 1.0 * grid.rows},
                            .anchor = {grid.anchors[anchor].width, grid.anchors[anchor].height}};
    own.decoded = {(column + sigmoid(first[0])) / grid.columns, (row + sigmoid(first[1])) / grid.rows,
                   own.anchor[0] * std::exp(first[2]), own.anchor[1] * std::exp(first[3]), sigmoid(first[4])};
    const Row classes(first + 5, first + values);
    for (const double value : rules.softmax ? softmax(classes, 1) : classes) own.decoded.push_back(value);
    all.push_back(own);
  }
  return all;
}

}  // namespace

/// As the rules are stated: first every prediction, then every truth in turn.
void run(const kernel::RegionLoss& call, Memory& memory) {
  const auto& [grid, rules] = std::tie(call.grid, call.rules);
  const auto scalars = memory.load<StepScalars>(call.scalars);
  const int64_t seen = (scalars.iteration - 1) * call.batch + scalars.first_image + call.x.images;
  const int64_t places = call.targets.shape.channels / static_cast<int64_t>(sizeof(TargetBox));
  clear(memory, call.dx);
  for (int64_t image = 0; image < call.x.images; ++image) {
    std::vector<std::pair<Row, int>> targets;
    for (int64_t place = 0; place < places; ++place) {
      const auto [box, class_id] = memory.load<TargetBox>(call.targets, image * places + place);
      if (class_id < 0) break;
      targets.emplace_back(Row{box.x, box.y, box.width, box.height}, class_id);
    }
    std::vector<RegionPrediction> slots = region_predictions(grid, rules, memory, call.x, image);
    for (RegionPrediction& own : slots) {
      const auto is_near = [&](const auto& truth) { return overlap(own.decoded, truth.first) > call.rules.ignore_iou; };
      if (std::ranges::none_of(targets, is_near)) own.pull_object(0, rules.background_weight);
      const Row prior = {(own.cell[0] + 0.5) / own.cells[0], (own.cell[1] + 0.5) / own.cells[1], own.anchor[0],
                         own.anchor[1]};
      if (seen < 12800) own.pull_box(prior, 0.01);
    }
    for (const auto& truth : targets) {
      const Row& box = truth.first;
      const int row = std::min(static_cast<int>(box[1] * grid.rows), grid.rows - 1);
      const int column = std::min(static_cast<int>(box[0] * grid.columns), grid.columns - 1);
      const auto fit = [&](const RegionPrediction& own) {
        const Row size = call.rules.matches_anchors ? own.anchor : Row{own.decoded[2], own.decoded[3]};
        return overlap({0, 0, size[0], size[1]}, {0, 0, box[2], box[3]});
      };
      const auto cell = slots.begin() + int64_t{row * grid.columns + column} * grid.anchor_count;
      RegionPrediction& own = *std::ranges::max_element(cell, cell + grid.anchor_count, {}, fit);
      own.pull_box(box, rules.box_weight);
      own.pull_object(rules.rescores ? overlap(own.decoded, box) : 1, rules.object_weight);
      for (int index = 0; index < grid.classes; ++index) {
        own.delta[5 + index] = rules.class_weight * ((index == truth.second ? 1 : 0) - own.decoded[5 + index]);
      }
    }
    for (int64_t slot = 0; slot < std::ssize(slots); ++slot) {
      int64_t channel = slot % grid.anchor_count * (5 + grid.classes);
      for (const double delta : slots[slot].delta) {
        memory.at(call.dx, image, 0, slot / grid.anchor_count, channel++) = -delta * scale_of(call, memory);
        memory.at(call.loss, 0) += call.share * delta * delta;
      }
    }
  }
}

void run(const kernel::RegionDecode& call, Memory& memory) {
  int64_t index = 0;
  for (int64_t image = 0; image < call.x.images; ++image) {
    for (const RegionPrediction& own : region_predictions(call.grid, call.rules, memory, call.x, image)) {
      for (const double value : own.decoded) memory.at(call.outputs, index++) = value;
    }
  }
}

void run(const kernel::ClassLoss& call, Memory& memory) {
  const int64_t classes = call.targets.shape.channels;
  const double smoothing = classes > 1 ? call.rules.label_smoothing : 0;
  clear(memory, call.dx);
  for (int64_t image = 0; image < call.x.images; ++image) {
    const Row found = probabilities(memory, call.x, image, classes, call.rules.temperature);
    for (int64_t index = 0; index < classes; ++index) {
      const double share = memory.at(call.targets, image * classes + index);
      const double target =
          std::lerp(smoothing / std::max(static_cast<double>(classes) - 1, 1.0), 1 - smoothing, share);
      const double entropy = -target * std::log(found[index]);
      const double error = found[index] - target;
      memory.planar(call.dx, image, index) = scale_of(call, memory) * (error + call.rules.squared_error * error);
      memory.at(call.loss, 0) += call.share * (call.rules.squared_error > 0 ? (entropy + error * error) / 2 : entropy);
    }
  }
}

void run(const kernel::ClassDecode& call, Memory& memory) {
  int64_t index = 0;
  for (int64_t image = 0; image < call.x.images; ++image) {
    for (const double value : probabilities(memory, call.x, image, call.outputs.shape.channels, call.temperature)) {
      memory.at(call.outputs, index++) = value;
    }
  }
}

void run(const kernel::JointLoss& call, Memory& memory) {
  const int64_t count = call.targets.shape.channels;
  std::vector<int64_t> known;
  for (int64_t index = 0; index < call.targets.elements(); ++index) {
    if (!std::isnan(memory.at(call.targets, index))) known.push_back(index);
  }
  clear(memory, call.dx);
  for (const int64_t index : known) {
    const double error = memory.at(call.x.channels(0, count), index) - memory.at(call.targets, index);
    const double weight = static_cast<double>(call.x.images) / static_cast<double>(known.size());
    memory.at(call.dx.channels(0, count), index) = scale_of(call, memory) * 2 * error * weight;
    memory.at(call.loss, 0) += call.share * error * error * weight;
  }
}

void run(const kernel::JointDecode& call, Memory& memory) {
  fill(memory, call.outputs,
       [&](int64_t index) { return memory.at(call.x.channels(0, call.outputs.shape.channels), index); });
}

}  // namespace snugnet::reference
