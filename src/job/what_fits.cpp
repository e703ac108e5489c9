#include "job/what_fits.hpp"

#include <algorithm>

#include "graph/edits.hpp"
#include "graph/shape_inference.hpp"
#include "job/setting_search.hpp"

namespace snugnet {
namespace {

bool floor_within(const Model& model, const DeviceContext& context, FloorOf floor) {
  // Its largest size alone rules a model out in a fraction of the time.
  if (model.recipe.multi_scale.range != 1 && (Fitting::at_largest_size(model, context).*floor)() > context.budget)
    return false;
  return (Fitting(training_steps(model, context.target), context).*floor)() <= context.budget;
}

}  // namespace

std::optional<int64_t> subdivisions_within(const Model& model, const DeviceContext& context, FloorOf floor) {
  const Fits fits = [&](const Setting& setting) { return floor_within(with_setting(model, setting), context, floor); };
  Ladder ladder = more_subdivisions_ladder(setting_of(model), context.ranks);
  std::erase(ladder, setting_of(model));
  // If one image at a time is too much, the rest need not be planned.
  if (ladder.empty() || !fits(ladder.front())) return std::nullopt;
  const std::span<const Setting> larger = std::span(ladder).subspan(1);
  const std::optional<size_t> step = highest_fitting(larger, fits);
  return (step ? larger[*step] : ladder.front()).subdivisions;
}

std::optional<Size> size_within(const Model& model, const DeviceContext& context) {
  constexpr int64_t step = 32;
  const Shape own = model.network.input;
  std::vector<Model> smaller;
  for (int64_t width = step; width < own.width; width += step) {
    const int64_t height = std::max(step, (own.height * width / own.width + step / 2) / step * step);
    try {
      Model candidate = {with_input_size(model.network, {height, width}), model.recipe};
      for (const Size size : model.recipe.training_sizes(candidate.network.input.size()))
        infer_shapes(candidate.network, size);
      smaller.push_back(std::move(candidate));
    } catch (const InputError&) {
      continue;  // the layers do not meet at this size
    }
  }
  const auto fits = [&](const Model& candidate) { return floor_within(candidate, context, &Fitting::floor_bytes); };
  if (smaller.empty() || !fits(smaller.front())) return std::nullopt;
  return std::prev(std::partition_point(smaller.begin() + 1, smaller.end(), fits))->network.input.size();
}

}  // namespace snugnet
