#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "graph/shape.hpp"

namespace snugnet {

/// The values of a model file that users trade for memory.
struct Setting {
  int64_t mini_batch = 1;
  int64_t subdivisions = 1;
  Size size;

  int64_t batch() const { return mini_batch * subdivisions; }
  auto operator<=>(const Setting&) const = default;  // NOLINT(modernize-use-nullptr): see graph/shape.hpp
};

/// Each ladder runs from the setting that needs least to the one that needs most.
using Ladder = std::vector<Setting>;

/// The same batch, cut in every way that leaves no remainder.
Ladder subdivisions_ladder(const Setting& own);

/// The same subdivisions, with mini-batches from 1 to 1,024.
Ladder mini_batch_ladder(const Setting& own);

/// Sizes of about the same shape, in steps of 32, with the longer side up to 4,096.
Ladder size_ladder(const Setting& own);

using Fits = std::function<bool(const Setting&)>;

/// Both give a setting that fits while the next does not. Bisection takes for granted that none further up does.
std::optional<size_t> highest_fitting(std::span<const Setting> ladder, const Fits& fits);
std::optional<size_t> bisect_fitting(std::span<const Setting> ladder, const Fits& fits);

}  // namespace snugnet
