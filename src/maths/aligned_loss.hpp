#pragma once

// The loss of an anchor-free detector, with task-aligned assignment (Feng et al., "TOOD").
//
// Each target claims the cells inside it whose predictions align best with it. A cell that several claim goes to the
// one that its box overlaps most. A target's best cell gets a quality of the highest IoU among its cells, and the
// others less, by their alignment. That quality is the cell's class target, and the weight of its GIoU and distribution
// losses. No gradient passes through the assignment.
//
// All state is kept by cell, and none by pair of cell and target, so the memory does not depend on the boxes. A backend
// runs the four stages in turn, each for all its indices.

#include <bit>

#include "maths/aligned_rules.hpp"
#include "maths/box.hpp"
#include "maths/pyramid.hpp"
#include "maths/threads.hpp"

namespace snugnet {

struct Corners {
  Interval across, down;

  SNUGNET_PORTABLE static Corners of(const Box& box) { return {{box.left(), box.right()}, {box.top(), box.bottom()}}; }
  SNUGNET_PORTABLE float area() const { return across.length() * down.length(); }
  SNUGNET_PORTABLE Corners transposed() const { return {down, across}; }

  /// One of the two must have an area.
  SNUGNET_PORTABLE float iou(const Corners& other) const {
    const float shared = across.shared_with(other.across) * down.shared_with(other.down);
    return shared / (area() + other.area() - shared);
  }
};

/// Generalised IoU (Rezatofighi et al.), and its derivative by the left or the right edge of `box`.
struct GiouSlope {
  float giou, slope;

  SNUGNET_PORTABLE GiouSlope(const Corners& box, const Corners& target, bool right) {
    const float shared_width = box.across.shared_with(target.across);
    const float shared_height = box.down.shared_with(target.down);
    const float hull_height = box.down.spanned_with(target.down);
    const float shared = shared_width * shared_height;
    const float covered = box.area() + target.area() - shared;
    const float hull = box.across.spanned_with(target.across) * hull_height;
    giou = shared / covered - 1 + covered / hull;

    // As the edge moves outward.
    const bool inside = right ? box.across.high < target.across.high : box.across.low > target.across.low;
    const float more_shared = inside && shared_width > 0 ? shared_height : 0;
    const float more_covered = box.down.length() - more_shared;
    const float more_hull = inside ? 0 : hull_height;
    slope = (right ? 1.F : -1.F) * ((more_shared - shared / covered * more_covered) / covered +
                                    (more_covered - covered / hull * more_hull) / hull);
  }
};

/// What the stages hand on for one cell.
struct CellAssignment {
  float edges[box_sides];
  Word64 claim;  // a Ranked target, by IoU; 0 if there is none
  float quality;

  SNUGNET_PORTABLE Corners box() const { return {{edges[0], edges[2]}, {edges[1], edges[3]}}; }
};

/// A value that is not negative and an index, as one number that sorts by the value, and then the lower index first.
struct Ranked {
  SNUGNET_PORTABLE static Word64 of(float value, int index) {
    return Word64{std::bit_cast<uint32_t>(value)} << 32U | ~static_cast<uint32_t>(index);
  }
  SNUGNET_PORTABLE static int index(Word64 key) { return static_cast<int>(~static_cast<uint32_t>(key)); }
};

template <class Element>
struct AlignedLoss {
  /// The sum of the qualities is kept in units of this, so that its order does not matter.
  static constexpr float quality_unit = 0x1p-24F;

  AlignedRules rules;
  int classes;
  int64_t images;
  Pyramid<Element> x, dx;
  Pixels<TargetBox> targets;  // a pixel for each image
  CellAssignment* assignments;
  // Sums of the qualities. They are all one, unless the images are a tile of the mini-batch.
  Word64 *own_quality, *adds_to;
  const Word64* total_quality;
  int64_t mini_batch;

  SNUGNET_PORTABLE int64_t sides() const { return images * x.cells * box_sides; }
  SNUGNET_PORTABLE int64_t target_places() const { return images * targets.pitch; }

  /// For each of sides().
  SNUGNET_PORTABLE void decode(int64_t index) const {
    const auto side = static_cast<int>(index % box_sides);
    const int64_t cell = index / box_sides;
    CellAssignment& own = assignments[cell];
    own.edges[side] = x.cell(cell / x.cells, static_cast<int>(cell % x.cells)).edge(side);
    if (side == 0) own.claim = 0, own.quality = 0;
    if (index == 0) *own_quality = 0;
  }

  /// For each of target_places().
  template <class Threads = Alone>
  SNUGNET_PORTABLE void claim(int64_t place, Threads threads = {}) const {
    constexpr int count = AlignedRules::cells_for_target;
    if (!is_target(place)) return;
    const Corners box = Corners::of(targets.data[place].box);
    Word64 best[count] = {};  // this thread's, in descending order
    for_each_candidate(place, threads, [&](int cell, float logit) {
      Word64 key = Ranked::of(alignment_root(logit, cells_of(place)[cell].box().iou(box)), cell);
      for (Word64& kept : best) {
        const Word64 lower = key < kept ? key : kept;
        kept = key < kept ? kept : key;
        key = lower;
      }
    });
    for (int taken = 0; taken < count; ++taken) {
      const Word64 winner = threads.reduce(best[0], [](Word64 a, Word64 b) { return a < b ? b : a; });
      if (winner == 0 || winner != best[0]) continue;
      CellAssignment& cell = cells_of(place)[Ranked::index(winner)];
      atomic_max(cell.claim, Ranked::of(cell.box().iou(box), number_of(place)));
      for (int rank = 0; rank < count; ++rank) best[rank] = rank + 1 < count ? best[(rank + 1) % count] : 0;
    }
  }

  /// For each of target_places().
  template <class Threads = Alone>
  SNUGNET_PORTABLE void weigh(int64_t place, Threads threads = {}) const {
    if (!is_target(place)) return;
    const Corners box = Corners::of(targets.data[place].box);
    const auto for_each_won = [&](const auto& use) {
      for_each_candidate(place, threads, [&](int index, float logit) {
        CellAssignment& cell = cells_of(place)[index];
        if (Ranked::index(cell.claim) != number_of(place)) return;
        const float iou = cell.box().iou(box);
        use(cell, iou, alignment_root(logit, iou));
      });
    };
    float best_iou = 0;
    float best_root = 0;
    for_each_won([&](CellAssignment& /*cell*/, float iou, float root) {
      best_iou = greater(best_iou, iou);
      best_root = greater(best_root, root);
    });
    best_iou = threads.reduce(best_iou, [](float a, float b) { return greater(a, b); });
    best_root = threads.reduce(best_root, [](float a, float b) { return greater(a, b); });
    for_each_won([&](CellAssignment& cell, float /*iou*/, float root) {
      if (!(root > 0)) return;
      cell.quality = best_iou * powf(root / best_root, rules.iou_power);
      atomic_add(*adds_to, static_cast<Word64>(cell.quality / quality_unit));
    });
  }

  /// For each of sides(): writes that side's gradients and those of every fourth class, times `scale`, and returns
  /// their loss. Like every loss, it grows with the count of images.
  SNUGNET_PORTABLE float differentiate(int64_t index, float scale) const {
    const auto side = static_cast<int>(index % box_sides);
    const int64_t image = index / box_sides / x.cells;
    const auto number = static_cast<int>(index / box_sides % x.cells);
    const CellAssignment& own = assignments[index / box_sides];
    const PyramidCell<Element> cell = x.cell(image, number);
    const PyramidCell<Element> gradient = dx.cell(image, number);
    const TargetBox target = own.quality > 0 ? targets[image][Ranked::index(own.claim)] : TargetBox{};
    // The floor keeps a mini-batch of background from outweighing all others.
    const float weight =
        1 / greater(static_cast<float>(*total_quality) * quality_unit / static_cast<float>(mini_batch), 1);

    float loss = 0;
    for (int channel = side; channel < dx.levels[0].classes.channels; channel += box_sides) {
      float slope = 0;  // in the padding
      if (channel < classes) {
        const float logit = cell.classes[channel];
        const float wanted = channel == target.class_id ? own.quality : 0;
        loss += rules.class_weight * (greater(logit, 0) - wanted * logit + log1pf(quick_exp(-fabsf(logit))));
        slope = rules.class_weight * (logistic(logit) - wanted);
      }
      gradient.classes[channel] = scale * weight * slope;
    }
    if (own.quality > 0) {
      loss += own.quality * side_loss(cell, own.box(), Corners::of(target.box), side, scale * weight * own.quality,
                                      gradient.bins(side));
    } else {
      for (int bin = 0; bin < distance_bins; ++bin) gradient.bins(side)[bin] = 0.F;
    }
    return weight * loss;
  }

 private:
  /// In a rehearsal the list holds any bytes, and a target's class and edges become indices.
  SNUGNET_PORTABLE bool is_target(int64_t place) const {
    const auto& [box, class_id] = targets.data[place];
    const bool finite = fabsf(box.x) + fabsf(box.y) + box.width + box.height < INFINITY;
    return class_id >= 0 && class_id < classes && box.width > 0 && box.height > 0 && finite;
  }
  SNUGNET_PORTABLE int number_of(int64_t place) const { return static_cast<int>(place % targets.pitch); }
  SNUGNET_PORTABLE CellAssignment* cells_of(int64_t place) const {
    return assignments + place / targets.pitch * x.cells;
  }

  /// The alignment's root of degree iou_power, which has the same order and does not underflow.
  SNUGNET_PORTABLE float alignment_root(float logit, float iou) const {
    return powf(logistic(logit), rules.score_power / rules.iou_power) * iou;
  }

  /// Shares out the cells whose centres are in the target, and calls use(cell, the logit of the target's class).
  template <class Threads, class Use>
  SNUGNET_PORTABLE void for_each_candidate(int64_t place, const Threads& threads, const Use& use) const {
    const TargetBox target = targets.data[place];
    const Tensor<Element>& finest = x.levels[0].classes;
    const Corners reach =
        Corners::of({target.box.x, target.box.y,
                     greater(target.box.width, AlignedRules::least_reach / static_cast<float>(finest.width)),
                     greater(target.box.height, AlignedRules::least_reach / static_cast<float>(finest.height))});
    const auto cells_before = [](float edge, int cells) {
      return static_cast<int>(ceilf(clamped(edge, 0, 1) * static_cast<float>(cells) - 0.5F));
    };
    SNUGNET_UNROLL_OVER_PARAMETER
    for (const auto& level : x.levels) {
      const Tensor<Element>& logits = level.classes;
      const int left = cells_before(reach.across.low, logits.width);
      const int top = cells_before(reach.down.low, logits.height);
      const int columns = cells_before(reach.across.high, logits.width) - left;
      const int rows = cells_before(reach.down.high, logits.height) - top;
      for (int index = threads.rank; index < rows * columns; index += threads.size) {
        const int own = (top + index / columns) * logits.width + left + index % columns;
        use(level.first_cell + own, logits(place / targets.pitch * logits.area() + own, target.class_id));
      }
    }
  }

  /// A quarter of the box's GIoU loss, and of the cross-entropy with the two bins round the side's true distance.
  SNUGNET_PORTABLE float side_loss(const PyramidCell<Element>& cell, const Corners& box, const Corners& target,
                                   int side, float scale, Element* gradients) const {
    constexpr float farthest = distance_bins - 1.01F;
    const Corners along = side % 2 == 0 ? target : target.transposed();
    const GiouSlope overlap(side % 2 == 0 ? box : box.transposed(), along, side >= 2);
    const float edge = side >= 2 ? along.across.high : along.across.low;
    const float distance = clamped((edge - cell.centre(side)) / cell.step(side), 0, farthest);
    const SideDistribution<Element> predicted(cell.bins(side));
    const float by_mean = -rules.box_weight * overlap.slope * cell.step(side);

    float entropy = 0;
    for (int bin = 0; bin < distance_bins; ++bin) {
      const auto length = static_cast<float>(bin);
      const float wanted = greater(1 - fabsf(length - distance), 0);
      const float probability = predicted.probability(bin);
      entropy -= wanted * predicted.logarithm(bin);
      gradients[bin] = scale * (by_mean * probability * (length - predicted.mean()) +
                                rules.distribution_weight / box_sides * (probability - wanted));
    }
    return (rules.box_weight * (1 - overlap.giou) + rules.distribution_weight * entropy) / box_sides;
  }
};

}  // namespace snugnet
