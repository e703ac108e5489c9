#include "train/built_in_settings.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "data/written_path.hpp"
#include "formats/built_in/description.hpp"
#include "formats/darknet/cfg_schedule.hpp"
#include "train/data_settings.hpp"

namespace snugnet {
namespace {

bool is_given(const ModelSource& source, std::string_view key) { return find_override(source, key) != nullptr; }
bool has_length(const ModelSource& source) { return is_given(source, "max_batches") || is_given(source, "epochs"); }

/// If one side is given, the other follows it.
Size suited_input(const ModelSource& source, const Model& model, const DataSets& data) {
  const Size own = model.network.input.size();
  const bool has_width = is_given(source, "width");
  const bool has_height = is_given(source, "height");
  if (has_width && has_height) return own;
  auto [side, aspect] = data.suited_size(static_cast<double>(has_width ? own.height : own.width));
  const double wider = std::sqrt(aspect);
  if (has_width) side = static_cast<double>(own.width) / wider;
  if (has_height) side = static_cast<double>(own.height) * wider;
  const int64_t unit = aspect == 1 && (has_width || has_height) ? 1 : built_in::coarsest_stride;
  const auto whole = [unit](double length) {
    return std::max<int64_t>(1, std::llround(length / static_cast<double>(unit))) * unit;
  };
  return {has_height ? own.height : whole(side / wider), has_width ? own.width : whole(side * wider)};
}

/// Large inputs give batch norm enough pixels from fewer images.
int64_t suited_mini_batch(int64_t usual, Size input) {
  constexpr int64_t most_pixels = int64_t{16} * 672 * 672;
  int64_t images = usual;
  while (images > 4 && images * input.height * input.width > most_pixels) images /= 2;
  return images;
}

/// The model's own length is for a set of 500 images. A larger set gets more iterations, but fewer epochs.
int64_t suited_length(const Recipe& recipe, int64_t images, double batch_growth) {
  constexpr double usual_images = 500;
  const double growth = std::pow(static_cast<double>(images) / usual_images, 0.75) / batch_growth;
  const double factor = std::max(growth, 1.0) * (recipe.pretraining ? 1 : 1.5);
  return 100 * std::max<int64_t>(1, std::llround(static_cast<double>(recipe.schedule.iterations) * factor / 100));
}

/// A mirror turns a left hand into a right one, and a b into a d.
bool is_handed(std::span<const std::string> names) {
  const auto is_glyph = [](const std::string& name) {
    return std::ranges::count_if(name, [](char byte) { return (byte & 0xC0) != 0x80; }) == 1;  // in UTF-8
  };
  const auto has_side = [](const std::string& name) { return lower_case(name).find("left") != std::string::npos; };
  return std::ranges::count_if(names, is_glyph) >= 10 || std::ranges::any_of(names, has_side);
}

}  // namespace

void keep_settings(ModelSource& source, const ModelSource& earlier,
                   const std::function<bool(const std::string&)>& chosen) {
  const ModelSource given = source;
  for (const auto& [spelt, value] : earlier.overrides) {
    const std::string key = lower_case(trim(spelt));
    if (chosen(key) && !is_given(given, key)) source.overrides.push_back({key, value});
  }
}

void keep_recipe(ModelSource& source, const ModelSource& earlier) {
  if (!is_file(source.name)) source.text = earlier.text;  // the family may change, but an edit to a file is meant
  keep_settings(source, earlier, [other_length = has_length(source)](const std::string& key) {
    return key != "classes" && !(other_length && is_among(key, cfg::length_keys));
  });
}

void suit_pretrained(ModelSource& source, const Model& model, const hub::Pretrained& pretrained) {
  const auto& [architecture, mean, deviation] = pretrained.config;
  const std::string own = model.recipe.pretraining.value_or(Pretraining{}).architecture;
  if (!architecture.empty() && architecture != own && !settle(source, "backbone", architecture)) {
    throw InputError({pretrained.weights.string()},
                     fmt::format("these weights are of {}, and the backbone is set to {}", excerpt(architecture), own),
                     "Leave out --set backbone, or give other weights.");
  }
  const InputScaling& scaling = model.network.scaling;
  if (!mean.empty() && mean != scaling.mean) settle(source, "mean", fmt::format("{}", fmt::join(mean, ",")));
  if (!deviation.empty() && deviation != scaling.deviation)
    settle(source, "std", fmt::format("{}", fmt::join(deviation, ",")));
}

void suit_data(ModelSource& source, const Model& model, const DataSets& data, int ranks) {
  const auto choose = [&](const char* key, int64_t value) { return settle(source, key, std::to_string(value)); };
  const Recipe& recipe = model.recipe;
  const Size input = suited_input(source, model, data);
  choose("width", input.width);
  choose("height", input.height);
  int64_t batch = recipe.batch();
  if (!is_given(source, "subdivisions")) {
    if (!is_given(source, "batch")) batch = ranks * suited_mini_batch(recipe.mini_batch, input);
    choose("batch", batch);
    if (batch % ranks == 0) choose("subdivisions", ranks);
  }
  const double batch_growth = static_cast<double>(batch) / static_cast<double>(recipe.batch());
  if (!has_length(source)) choose("max_batches", suited_length(recipe, data.training()->size(), batch_growth));
  const bool may_be_digits = !recipe.scale_jitter && data.given_names().empty();  // MNIST's files name no class
  if (may_be_digits || is_handed(data.given_names())) choose("flip", 0);
}

std::string describe_recipe(const ModelSource& source, const Model& model) {
  const auto& [network, recipe] = model;
  const std::optional<ScaleJitter>& jitter = recipe.scale_jitter;
  return fmt::format(
      "{}'s recipe: width={} height={} batch={}{} max_batches={} flip={:d}; AdamW with learning_rate={} decay={}, a "
      "cosine decay and ema_alpha={:.4g}{}",
      source.name, network.input.width, network.input.height, recipe.batch(),
      recipe.subdivisions > 1 ? fmt::format(" subdivisions={}", recipe.subdivisions) : "", recipe.schedule.iterations,
      recipe.augmentation.flip, recipe.schedule.rate, recipe.optimiser.decay, recipe.optimiser.ema_decay,
      jitter && jitter->mosaic_until > 0
          ? fmt::format("; mosaic{} until iteration {}", jitter->mixup > 0 ? " and mixup" : "", jitter->mosaic_until)
          : "");
}

}  // namespace snugnet
