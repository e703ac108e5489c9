#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "graph/recipe.hpp"

namespace snugnet {

/// The values of a model file that users trade for memory.
struct Setting {
  int64_t mini_batch = 1;
  int64_t subdivisions = 1;
  Size size;

  int64_t batch() const { return mini_batch * subdivisions; }
  auto operator<=>(const Setting&) const = default;  // NOLINT(modernize-use-nullptr): see graph/shape.hpp
};

Setting setting_of(const Model& model);
Model with_setting(Model model, const Setting& setting);
/// With the same batch.
Model with_subdivisions(Model model, int64_t subdivisions);

/// Each ladder runs from the setting that needs least to the one that needs most.
using Ladder = std::vector<Setting>;

/// The same batch, cut in every way that leaves no remainder.
Ladder subdivisions_ladder(const Setting& own);

/// The part of that with no fewer subdivisions than `own`, and which gives each rank as many mini-batches.
Ladder more_subdivisions_ladder(const Setting& own, int ranks = 1);

/// The same subdivisions, with mini-batches from 1 to 1,024.
Ladder mini_batch_ladder(const Setting& own);

/// Sizes of about the same shape, in steps of 32, with the longer side up to 4,096.
Ladder size_ladder(const Setting& own);

using Fits = std::function<bool(const Setting&)>;

/// Both give a setting that fits while the next does not. Bisection takes for granted that none further up does.
std::optional<size_t> highest_fitting(std::span<const Setting> ladder, const Fits& fits);
std::optional<size_t> bisect_fitting(std::span<const Setting> ladder, const Fits& fits);

}  // namespace snugnet
