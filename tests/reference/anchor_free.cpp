// The anchor-free head as the papers state it, with whole matrices of targets by cells: Feng et al., "TOOD"; Li et al.,
// "Generalized Focal Loss"; Rezatofighi et al., "Generalized Intersection over Union".

#include "reference/anchor_free.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace snugnet::reference {
namespace {

constexpr int bins = 16;
constexpr size_t cells_claimed = 10;
constexpr double least_cells_reached = 2;
constexpr double longest_distance = 14.99;

using Edges = std::array<double, 4>;  // left, top, right, bottom
using Matrix = std::vector<std::vector<double>>;

struct Cell {
  int level;
  int64_t image, row, column;
  std::array<double, 2> centre, size;
  std::array<std::array<double, bins>, 4> probabilities = {};
  Edges distances = {}, box = {};

  double& bin(Memory& memory, const kernel::Levels& levels, int side, int index) const {
    return memory.at(levels.distances[level], image, row, column, side * bins + index);
  }
  double& logit(Memory& memory, const kernel::Levels& levels, int64_t class_id) const {
    return memory.at(levels.classes[level], image, row, column, class_id);
  }
  double score(Memory& memory, const kernel::Levels& levels, int64_t class_id) const {
    return 1 / (1 + std::exp(-logit(memory, levels, class_id)));
  }
  double outward(int side) const { return side < 2 ? -size[side] : size[side - 2]; }

  void predict(Memory& memory, const kernel::Levels& x) {
    for (int side = 0; side < 4; ++side) {
      auto& own = probabilities[side];
      for (int index = 0; index < bins; ++index) own[index] = std::exp(bin(memory, x, side, index));
      const double sum = std::accumulate(own.begin(), own.end(), 0.0);
      for (int index = 0; index < bins; ++index) {
        own[index] /= sum;
        distances[side] += index * own[index];
      }
      box[side] = centre[side % 2] + outward(side) * distances[side];
    }
  }

  /// The bin below the true distance, and the share of the next.
  std::pair<int, double> bins_round(const Edges& truth, int side) const {
    const double distance = std::clamp((truth[side] - centre[side % 2]) / outward(side), 0.0, longest_distance);
    return {static_cast<int>(distance), distance - std::floor(distance)};
  }
};

std::vector<Cell> predicted_cells(Memory& memory, const kernel::Levels& x, int64_t image) {
  std::vector<Cell> cells;
  for (int level = 0; level < std::ssize(x.classes); ++level) {
    const Shape& shape = x.classes[level].shape;
    const auto rows = static_cast<double>(shape.height);
    const auto columns = static_cast<double>(shape.width);
    for (int row = 0; row < shape.height; ++row) {
      for (int column = 0; column < shape.width; ++column) {
        cells.push_back(
            {level, image, row, column, {(column + 0.5) / columns, (row + 0.5) / rows}, {1 / columns, 1 / rows}});
        cells.back().predict(memory, x);
      }
    }
  }
  return cells;
}

std::vector<Assignment::Match> listed_truths(Memory& memory, const View& targets, int64_t classes, int64_t image) {
  std::vector<Assignment::Match> truths;
  const int64_t places = targets.shape.channels / static_cast<int64_t>(sizeof(TargetBox));
  for (int64_t place = 0; place < places; ++place) {
    const auto [box, class_id] = memory.load<TargetBox>(targets, image * places + place);
    const bool finite = std::isfinite(box.x) && std::isfinite(box.y) && std::isfinite(box.width * box.height);
    if (class_id < 0 || class_id >= classes || !finite || box.width <= 0 || box.height <= 0) continue;
    truths.push_back(
        {{box.x - box.width / 2.0, box.y - box.height / 2.0, box.x + box.width / 2.0, box.y + box.height / 2.0},
         class_id});
  }
  return truths;
}

/// The areas of two boxes' intersection, union and hull.
struct Areas {
  std::array<double, 2> own, inner, outer;  // lengths, by axis
  double intersection, both, enclosing;

  Areas(const Edges& box, const Edges& truth) {
    for (const int axis : {0, 1}) {
      own[axis] = box[axis + 2] - box[axis];
      inner[axis] = std::max(std::min(box[axis + 2], truth[axis + 2]) - std::max(box[axis], truth[axis]), 0.0);
      outer[axis] = std::max(box[axis + 2], truth[axis + 2]) - std::min(box[axis], truth[axis]);
    }
    intersection = inner[0] * inner[1];
    both = own[0] * own[1] + (truth[2] - truth[0]) * (truth[3] - truth[1]) - intersection;
    enclosing = outer[0] * outer[1];
  }

  double iou() const { return intersection / both; }
  double giou() const { return iou() - (enclosing - both) / enclosing; }
};

double giou_by_edge(const Edges& box, const Edges& truth, int side) {
  const Areas areas(box, truth);
  const int other = 1 - side % 2;
  const double sign = side < 2 ? -1 : 1;
  const bool bounds_hull = sign * box[side] >= sign * truth[side];
  const double intersection = !bounds_hull && areas.intersection > 0 ? sign * areas.inner[other] : 0;
  const double both = sign * areas.own[other] - intersection;
  const double enclosing = bounds_hull ? sign * areas.outer[other] : 0;
  return (intersection * areas.both - areas.intersection * both) / std::pow(areas.both, 2) +
         (both * areas.enclosing - areas.both * enclosing) / std::pow(areas.enclosing, 2);
}

/// The assignment of one image.
class Assigner {
 public:
  Assigner(const kernel::AnchorFreeLoss& call, Memory& memory, int64_t image)
      : cells_(predicted_cells(memory, call.x, image)),
        truths_(listed_truths(memory, call.targets, call.classes, image)),
        ious_(truths_.size(), std::vector<double>(cells_.size())),
        alignments_(ious_),
        claims_(truths_.size(), std::vector<bool>(cells_.size())) {
    for (size_t truth = 0; truth < truths_.size(); ++truth) {
      for (size_t cell = 0; cell < cells_.size(); ++cell) {
        const double score = cells_[cell].score(memory, call.x, truths_[truth].class_id);
        ious_[truth][cell] = Areas(cells_[cell].box, truths_[truth].box).iou();
        alignments_[truth][cell] =
            std::pow(score, call.rules.score_power) * std::pow(ious_[truth][cell], call.rules.iou_power);
      }
      claim_best(truth, call.rules.iou_power);
    }
    for (size_t cell = 0; cell < cells_.size(); ++cell) settle(cell);
  }

  void add_to(Assignment& assignment) {
    std::vector<Assignment::Match>& matches = assignment.matches.emplace_back(cells_.size());
    for (size_t truth = 0; truth < truths_.size(); ++truth) {
      double best_iou = 0;
      double best_alignment = 0;
      for (size_t cell = 0; cell < cells_.size(); ++cell) {
        if (!claims_[truth][cell]) continue;
        best_iou = std::max(best_iou, ious_[truth][cell]);
        best_alignment = std::max(best_alignment, alignments_[truth][cell]);
      }
      for (size_t cell = 0; cell < cells_.size(); ++cell) {
        if (!claims_[truth][cell] || alignments_[truth][cell] == 0) continue;
        matches[cell] = truths_[truth];
        matches[cell].quality = alignments_[truth][cell] / best_alignment * best_iou;
        // GIoU has a kink where two edges meet.
        for (int side = 0; side < 4; ++side) note_gap(cells_[cell].box[side] - truths_[truth].box[side]);
      }
    }
    assignment.margin = std::min(assignment.margin, margin_);
  }

 private:
  void note_gap(double gap) { margin_ = std::min(margin_, std::abs(gap)); }

  /// A centre on the left or top edge is inside, and one on the right or bottom edge is not.
  bool reaches(const Edges& box, const Cell& cell) {
    bool inside = true;
    for (const int axis : {0, 1}) {
      const double half = std::max(box[axis + 2] - box[axis], least_cells_reached * cells_.front().size[axis]) / 2;
      const double offset = cell.centre[axis] - (box[axis] + box[axis + 2]) / 2;
      inside = inside && -half <= offset && offset < half;
      if (std::abs(offset) != half) note_gap(std::abs(offset) - half);
    }
    return inside;
  }

  void claim_best(size_t truth, double iou_power) {
    const std::vector<double>& alignments = alignments_[truth];
    std::vector<size_t> inside;
    for (size_t cell = 0; cell < cells_.size(); ++cell) {
      if (reaches(truths_[truth].box, cells_[cell])) inside.push_back(cell);
    }
    std::ranges::stable_sort(inside, std::greater(), [&](size_t cell) { return alignments[cell]; });
    for (size_t rank = 0; rank < std::min(inside.size(), cells_claimed); ++rank) claims_[truth][inside[rank]] = true;
    if (inside.size() > cells_claimed && alignments[inside[cells_claimed]] > 0)
      note_gap(std::log(alignments[inside[cells_claimed - 1]] / alignments[inside[cells_claimed]]) / iou_power);
  }

  /// Leaves the claim with the highest IoU, and of equal ones the first.
  void settle(size_t cell) {
    std::optional<size_t> winner;
    for (size_t truth = 0; truth < truths_.size(); ++truth) {
      if (claims_[truth][cell] && (!winner || ious_[truth][cell] > ious_[*winner][cell])) winner = truth;
    }
    for (size_t truth = 0; winner && truth < truths_.size(); ++truth) {
      if (!claims_[truth][cell] || truth == *winner) continue;
      claims_[truth][cell] = false;
      if (ious_[truth][cell] > 0 && truths_[truth].box != truths_[*winner].box)
        note_gap(std::log(ious_[*winner][cell] / ious_[truth][cell]));
    }
  }

  std::vector<Cell> cells_;
  std::vector<Assignment::Match> truths_;
  Matrix ious_, alignments_;
  std::vector<std::vector<bool>> claims_;
  double margin_ = 1;
};

/// The mean of the images' sums of qualities, and at least 1.
double normaliser(const Assignment& assignment) {
  double sum = 0;
  for (const auto& image : assignment.matches) {
    for (const Assignment::Match& match : image) sum += match.quality;
  }
  return std::max(sum / static_cast<double>(assignment.matches.size()), 1.0);
}

void write_gradients(const kernel::AnchorFreeLoss& call, Memory& memory, const Cell& cell,
                     const Assignment::Match& match, double scale) {
  const AlignedRules& rules = call.rules;
  for (int64_t class_id = 0; class_id < call.classes; ++class_id) {
    const double wanted = class_id == match.class_id ? match.quality : 0;
    cell.logit(memory, call.dx, class_id) =
        scale * rules.class_weight * (cell.score(memory, call.x, class_id) - wanted);
  }
  for (int side = 0; side < 4 && match.quality > 0; ++side) {
    const double by_distance = -giou_by_edge(cell.box, match.box, side) * cell.outward(side);
    const auto [below, share] = cell.bins_round(match.box, side);
    for (int index = 0; index < bins; ++index) {
      const double probability = cell.probabilities[side][index];
      const double wanted = index == below ? 1 - share : index == below + 1 ? share : 0;
      cell.bin(memory, call.dx, side, index) =
          scale * match.quality *
          (rules.box_weight * by_distance * probability * (index - cell.distances[side]) +
           rules.distribution_weight * (probability - wanted) / 4);
    }
  }
}

}  // namespace

Assignment assign(const kernel::AnchorFreeLoss& call, Memory& memory) {
  Assignment assignment;
  for (int64_t image = 0; image < call.targets.images; ++image) Assigner(call, memory, image).add_to(assignment);
  return assignment;
}

double loss_under(const Assignment& assignment, const kernel::AnchorFreeLoss& call, Memory& memory) {
  double classes = 0;
  double boxes = 0;
  double distributions = 0;
  for (int64_t image = 0; image < call.targets.images; ++image) {
    for (size_t index = 0; const Cell& cell : predicted_cells(memory, call.x, image)) {
      const Assignment::Match& match = assignment.matches[image][index++];
      for (int64_t class_id = 0; class_id < call.classes; ++class_id) {
        const double wanted = class_id == match.class_id ? match.quality : 0;
        const double logit = cell.logit(memory, call.x, class_id);
        // -log(score) and -log(1 - score), in a form that survives a score which rounds to 1.
        classes += wanted * std::log1p(std::exp(-logit)) + (1 - wanted) * std::log1p(std::exp(logit));
      }
      if (match.quality == 0) continue;
      boxes += match.quality * (1 - Areas(cell.box, match.box).giou());
      for (int side = 0; side < 4; ++side) {
        const auto [below, share] = cell.bins_round(match.box, side);
        const auto& own = cell.probabilities[side];
        distributions -= match.quality * ((1 - share) * std::log(own[below]) + share * std::log(own[below + 1])) / 4;
      }
    }
  }
  const AlignedRules& rules = call.rules;
  return (rules.class_weight * classes + rules.box_weight * boxes + rules.distribution_weight * distributions) /
         normaliser(assignment);
}

void run(const kernel::AnchorFreeLoss& call, Memory& memory) {
  const Assignment assignment = assign(call, memory);
  const double scale = (call.loss_scale ? memory.load<LossScale>(call.loss_scale).scale : 1) / normaliser(assignment);
  memory.at(call.loss, 0) += call.share * loss_under(assignment, call, memory);
  for (const View& gradient : call.dx.distances) clear(memory, gradient);
  for (const View& gradient : call.dx.classes) clear(memory, gradient);
  for (int64_t image = 0; image < call.targets.images; ++image) {
    for (size_t index = 0; const Cell& cell : predicted_cells(memory, call.x, image))
      write_gradients(call, memory, cell, assignment.matches[image][index++], scale);
  }
}

void run(const kernel::AnchorFreeDecode& call, Memory& memory) {
  int64_t index = 0;
  for (int64_t image = 0; image < call.outputs.images; ++image) {
    for (const Cell& cell : predicted_cells(memory, call.x, image)) {
      const auto [left, top, right, bottom] = cell.box;
      for (const double value : {(left + right) / 2, (top + bottom) / 2, right - left, bottom - top, 1.0})
        memory.at(call.outputs, index++) = value;
      for (int64_t class_id = 0; class_id < call.classes; ++class_id)
        memory.at(call.outputs, index++) = cell.score(memory, call.x, class_id);
    }
  }
}

}  // namespace snugnet::reference
