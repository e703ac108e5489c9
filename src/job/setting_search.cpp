#include "job/setting_search.hpp"

#include <algorithm>

#include "graph/edits.hpp"

namespace snugnet {

Setting setting_of(const Model& model) {
  return {model.recipe.mini_batch, model.recipe.subdivisions, model.network.input.size()};
}

Model with_setting(Model model, const Setting& setting) {
  model.recipe.mini_batch = setting.mini_batch;
  model.recipe.subdivisions = setting.subdivisions;
  model.network = with_input_size(std::move(model.network), setting.size);
  return model;
}

Model with_subdivisions(Model model, int64_t subdivisions) {
  model.recipe.mini_batch = model.recipe.batch() / subdivisions;
  model.recipe.subdivisions = subdivisions;
  return model;
}

Ladder subdivisions_ladder(const Setting& own) {
  Ladder ladder;
  for (int64_t mini_batch = 1; mini_batch <= own.batch(); ++mini_batch) {
    if (own.batch() % mini_batch == 0) ladder.push_back({mini_batch, own.batch() / mini_batch, own.size});
  }
  return ladder;
}

Ladder more_subdivisions_ladder(const Setting& own, int ranks) {
  Ladder ladder = subdivisions_ladder(own);
  std::erase_if(ladder, [&](const Setting& step) {
    return step.subdivisions < own.subdivisions || step.subdivisions % ranks != 0;
  });
  return ladder;
}

Ladder mini_batch_ladder(const Setting& own) {
  constexpr int64_t largest_batch = 1 << 20;  // that a model file may give
  Ladder ladder;
  for (int64_t images = 1; images <= std::min<int64_t>(1024, largest_batch / own.subdivisions); ++images) {
    ladder.push_back({images, own.subdivisions, own.size});
  }
  return ladder;
}

Ladder size_ladder(const Setting& own) {
  constexpr int64_t step = 32;
  const int64_t longer = std::max(own.size.height, own.size.width);
  Ladder ladder;
  for (int64_t length = step; length <= 4096; length += step) {
    const auto scaled = [&](int64_t side) { return std::max(step, (side * length / longer + step / 2) / step * step); };
    ladder.push_back({own.mini_batch, own.subdivisions, {scaled(own.size.height), scaled(own.size.width)}});
  }
  return ladder;
}

std::optional<size_t> highest_fitting(std::span<const Setting> ladder, const Fits& fits) {
  const auto found = std::find_if(ladder.rbegin(), ladder.rend(), fits);
  return found == ladder.rend() ? std::nullopt : std::optional<size_t>(ladder.rend() - found - 1);
}

std::optional<size_t> bisect_fitting(std::span<const Setting> ladder, const Fits& fits) {
  size_t fitting = 0;
  for (size_t beyond = ladder.size(); fitting < beyond;) {
    const size_t middle = (fitting + beyond) / 2;
    if (fits(ladder[middle])) {
      fitting = middle + 1;
    } else {
      beyond = middle;
    }
  }
  return fitting == 0 ? std::nullopt : std::optional(fitting - 1);
}

}  // namespace snugnet
