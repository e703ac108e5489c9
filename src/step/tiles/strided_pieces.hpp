#pragma once

#include <optional>

#include "step/tiles/tiles.hpp"

namespace snugnet {

/// Cuts a kernel::Strided along the two outermost loops of its largest operand, as if they were images and rows.
class StridedPieces {
 public:
  /// The call writes all of y, or keeps the rest.
  StridedPieces(Tiles& tiles, const kernel::Strided& call, int depth);

  /// Not if every piece would reach all over a large operand, as in a transpose.
  bool pays() const { return pays_; }
  int64_t outer_length() const { return length_of(0); }
  int64_t inner_length() const { return length_of(1); }

  kernel::Strided part(const Region& region) const;
  /// If a loop that reduces is cut, the call that joins the pieces' results.
  std::optional<kernel::Strided> total() const;

 private:
  struct Loop {
    bool reduces;
    size_t index;  // among the call's axes of that kind
  };

  int64_t length_of(size_t loop) const;
  /// The call on the region's turns of the loops, with its operands still whole.
  kernel::Strided restricted(const Region& region) const;
  /// What tells the regions apart that reduce into different partial results.
  std::pair<int64_t, int64_t> reduced_start(const Region& region) const;
  bool stays_near(const std::vector<Region>& regions) const;

  Tiles& tiles_;
  kernel::Strided call_;
  std::vector<Loop> loops_;
  std::map<std::pair<int64_t, int64_t>, int64_t> partial_numbers_;
  View partials_;  // fp32: one y after another
  bool pays_ = false;
};

}  // namespace snugnet
