#include "forecast/darknet_outline.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "formats/built_in/description.hpp"
#include "formats/cuda_cnn/config.hpp"
#include "formats/darknet/cfg_foreign_keys.hpp"
#include "formats/darknet/cfg_layers.hpp"
#include "formats/darknet/cfg_recipe.hpp"
#include "graph/shape_inference.hpp"

namespace snugnet {
namespace {

using cfg::from_one;
using cfg::from_zero;
using cfg::Section;
using enum LayerKind;

LayerKind kind_named_by(const Section& section) {
  if (const std::optional<LayerKind> kind = cfg::kind_of(section)) return *kind;
  if (section.name() == "joints") throw InputError(section.origin(), "Darknet has no [joints] layer", "");
  if (!cfg::is_darknet_layer(section))
    throw cfg::unknown_section(section, "None of the three forks of Darknet has it.");
  throw InputError(section.origin(), fmt::format("Snugnet cannot forecast what a [{}] layer takes", section.name()),
                   "Recurrent, contrastive and segmentation layers are not covered.");
}

void check_kinds(std::span<const Section> layers) { std::ranges::for_each(layers, kind_named_by); }

bool is_on(Section& section, std::string_view key) { return section.integer(key, 0, {}) != 0; }

bool has_smooth_activation(Section& section) {
  const cfg::AnyActivation named = cfg::read_activation(section, Activation::linear);
  const auto is_named = [&](Activation own) { return named == cfg::AnyActivation(own); };
  return is_named(Activation::mish) || is_named(Activation::swish) || is_named(Activation::hard_mish);
}

Size square(int64_t side) { return {side, side}; }

int64_t read_blur(Section& section) {
  const int64_t antialiasing = section.integer("antialiasing", 0, from_zero);
  return antialiasing == 0 ? 0 : antialiasing == 2 ? 2 : 3;
}

void read_filters(Section& section, OutlineLayer& layer) {
  const int64_t size = section.integer("size", 1, cfg::window_extent);
  const int64_t padding = section.integer("padding", 0, cfg::padding_extent);
  const bool centred = is_on(section, "pad");
  layer.channels = section.integer("filters", 1, from_one);
  layer.window = square(size);
  layer.stride = cfg::read_strides(section, section.integer("stride", 1, cfg::window_extent));
  layer.padding = layer.kind == local ? (centred ? size - 1 : 0) : 2 * (centred ? size / 2 : padding);
  layer.batch_norm = layer.kind != local && is_on(section, "batch_normalize");
  if (layer.kind != convolutional) return;
  layer.smooth_activation = has_smooth_activation(section);
  layer.binary = is_on(section, "binary");
  layer.xnor = is_on(section, "xnor");
  layer.groups = layer.xnor ? 1 : section.integer("groups", 1, from_one);
  layer.blur = read_blur(section);
  layer.excited = section.real("assisted_excitation", 0.0, from_zero) != 0;
  layer.shares_weights = section.text("share_index").has_value();
  for (const std::string_view key : {"sway", "rotate", "stretch", "stretch_sway"})
    layer.deformed |= is_on(section, key);
}

void read_pool(Section& section, OutlineLayer& layer) {
  const int64_t stride = section.integer("stride", 1, cfg::window_extent);
  const int64_t size = section.integer("size", stride, cfg::window_extent);
  if (layer.kind == maxpool && is_on(section, "maxpool_depth")) {
    layer.channels = section.integer("out_channels", 1, from_one);
    return;
  }
  layer.window = square(size);
  layer.stride = cfg::read_strides(section, stride);
  layer.padding = section.integer("padding", size - 1, cfg::padding_extent);
  layer.blur = layer.kind == maxpool ? read_blur(section) : 0;
}

void read_resampling(Section& section, OutlineLayer& layer) {
  const int64_t stride = section.integer("stride", layer.kind == upsample ? 2 : 1, {-65536, 65536});
  if (stride == 0) throw section.fault("stride", "this would leave nothing of the image", "The usual value is 2.");
  layer.stride = square(std::abs(stride));
  layer.reversed = layer.kind == upsample ? stride < 0 : is_on(section, "reverse");
}

void read_shortcut_keys(Section& section, OutlineLayer& layer) {
  using enum OutlineLayer::Weighting;
  static constexpr cfg::Word<OutlineLayer::Weighting> weightings[] = {
      {"none", none}, {"per_feature", each_source}, {"per_layer", each_source}, {"per_channel", each_channel}};
  layer.smooth_activation = has_smooth_activation(section);
  layer.weighting = section.word("weights_type", none, weightings);
}

int64_t read_grid_targets(Section& section) {
  const int64_t side = section.integer("side", 7, from_one);
  return checked_product(
      {side, side, 1 + section.integer("coords", 1, from_one) + section.integer("classes", 1, from_one)});
}

OutlineLayer read_outline_layer(Section& section, int index) {
  constexpr int64_t values_per_target = 6;
  OutlineLayer layer = {.kind = kind_named_by(section), .origin = section.origin()};
  switch (layer.kind) {
    case convolutional:
    case deconvolutional:
    case local: read_filters(section, layer); break;
    case connected:
      layer.channels = section.integer("output", 1, from_one);
      layer.batch_norm = is_on(section, "batch_normalize");
      break;
    case implicit:
      layer.channels = section.integer("filters", 128, from_one);
      layer.window.height = section.integer("atoms", 1, from_one);
      break;
    case maxpool:
    case local_avgpool: read_pool(section, layer); break;
    case upsample:
    case reorg:
    case reorg3d: read_resampling(section, layer); break;
    case crop:
      layer.window = {section.integer("crop_height", 1, from_one), section.integer("crop_width", 1, from_one)};
      break;
    case route:
      layer.sources = cfg::read_sources(section, "layers", index);
      layer.groups = section.integer("groups", 1, from_one);
      break;
    case shortcut: read_shortcut_keys(section, layer); [[fallthrough]];
    case sam:
    case scale_channels: layer.sources = cfg::read_sources(section, "from", index); break;
    case yolo:
    case gaussian_yolo:
    case region:
      layer.channels = cfg::head_channels(section).value_or(0);
      layer.target_values = values_per_target * section.integer("max", 200, from_one);
      break;
    case detection: layer.target_values = read_grid_targets(section); break;
    default: break;
  }
  return layer;
}

DarknetOutline read_net(Section& net, const Warn& warn) {
  DarknetOutline outline = {.input = cfg::read_input_size(net)};
  const cfg::Batch batch = cfg::read_batch(net, warn);
  outline.mini_batch = batch.mini_batch * net.integer("time_steps", 1, {1, 1024});
  outline.subdivisions = batch.subdivisions;
  outline.net_random = net.real("random", 0.0F, from_zero);
  outline.resize_step = net.integer("resize_step", 32, cfg::window_extent);
  outline.adam = is_on(net, "adam");
  outline.scales_loss = net.real("loss_scale", 1.0, from_zero) != 1;
  outline.optimized_memory = net.integer("optimized_memory", 0, {0, 3});
  outline.workspace_limit = static_cast<Bytes>(net.real("workspace_size_limit_mb", 1024.0, from_zero) * mebibyte);
  cfg::pass_over_other_net_keys(net);
  net.report_unknown_keys(warn);
  return outline;
}

std::optional<std::string> misfit_at(const DarknetOutline& outline, Size size) {
  try {
    outline_shapes(outline, size);
    return std::nullopt;
  } catch (const InputError& misfit) {
    return misfit.what();
  }
}

std::string offer_sizes(const DarknetOutline& outline) {
  return offer_nearest_sizes(outline.input.size(), [&](Size size) { return !misfit_at(outline, size); });
}

}  // namespace

bool DarknetOutline::is_detector() const {
  return std::ranges::any_of(layers, [](const OutlineLayer& layer) { return layer.target_values > 0; });
}

DarknetOutline parse_darknet_outline(std::string_view text, const std::string& name,
                                     std::span<const Override> overrides, const Warn& warn) {
  if (built_in::is_description(text)) throw InputError({name}, "Darknet cannot run a built-in model", "");
  if (is_cuda_cnn_config(text)) throw InputError({name}, "Darknet cannot read a CUDA-CNN config", "");
  std::vector<Section> sections = cfg::model_sections(text, name, overrides, warn);
  // A recurrent model has no width, which is not the reason to give.
  check_kinds(std::span(sections).subspan(1));
  DarknetOutline outline = read_net(sections.front(), warn);
  for (Section& section : std::span(sections).subspan(1)) {
    const auto index = static_cast<int>(outline.layers.size());
    const OutlineLayer& layer = outline.layers.emplace_back(read_outline_layer(section, index));
    if (layer.target_values > 0) outline.random = cfg::read_random(section);
    if (section.integer("stopbackward", 0, from_zero) == 1) outline.frozen_layers = index;
    section.report_misspelt_keys(warn);
  }
  const MultiScale scale = {cfg::scale_range_of(outline.random), outline.resize_step};
  cfg::check_size_count(sections.front(), outline.input.size(), scale);
  if (const auto misfit = misfit_at(outline, outline.input.size())) {
    throw cfg::blame_overrides(InputError(*misfit, offer_sizes(outline)), overrides);
  }
  return outline;
}

}  // namespace snugnet
