#include "forecast/darknet_run.hpp"

#include <fmt/core.h>

#include "formats/darknet/cfg_recipe.hpp"

namespace snugnet {
namespace {

using enum LayerKind;

bool is_among(LayerKind kind, std::initializer_list<LayerKind> kinds) { return std::ranges::count(kinds, kind) > 0; }

bool has_kind(Fork fork, LayerKind kind) {
  if (is_among(kind, {deconvolutional, l2norm, logistic})) return fork == Fork::pjreddie;
  if (fork == Fork::pjreddie) {
    return !is_among(kind, {empty, gaussian_yolo, implicit, local_avgpool, reorg3d, sam, scale_channels});
  }
  return fork != Fork::hank || !is_among(kind, {activation, batchnorm, crop, detection, implicit, local, lrn, reorg});
}

/// pjreddie's Darknet passes over what it does not know, and so would run another model than the one written.
std::optional<std::string> lacked(Fork fork, const OutlineLayer& layer) {
  if (!has_kind(fork, layer.kind)) return fmt::format("[{}] layer", name_of(layer.kind));
  if (fork != Fork::pjreddie) return std::nullopt;
  if (layer.smooth_activation) return "mish or swish";
  if (layer.kind == route && layer.groups > 1) return "groups in [route]";
  if (layer.blur > 0) return "antialiasing";
  if (layer.shares_weights) return "share_index";
  return std::nullopt;
}

bool can_resize(Fork fork, LayerKind kind) {
  if (is_among(kind, {batchnorm, dropout})) return fork != Fork::pjreddie;
  return !is_among(
      kind, {activation, connected, deconvolutional, detection, empty, implicit, l2norm, local, logistic, softmax});
}

std::vector<Size> squares(int64_t largest, int64_t smallest) {
  std::vector<Size> sizes;
  for (int64_t side = largest; side >= smallest; side -= 32) sizes.push_back({side, side});
  return sizes;
}

}  // namespace

std::string_view name_of(Fork fork) {
  return fork == Fork::alexeyab ? "AlexeyAB's Darknet"
         : fork == Fork::hank   ? "hank-ai's Darknet"
                                : "pjreddie's Darknet";
}

void check_runs(const DarknetOutline& outline, const DarknetRun& run) {
  for (const OutlineLayer& layer : outline.layers) {
    if (const auto what = lacked(run.fork, layer)) {
      const bool only_pjreddie = !has_kind(Fork::alexeyab, layer.kind);
      throw InputError(layer.origin, fmt::format("{} has no {}", name_of(run.fork), *what),
                       fmt::format("Use --framework {}.", only_pjreddie ? "darknet-pjreddie" : "darknet"));
    }
  }
  if (drawn_sizes(outline, run).empty()) return;
  for (const OutlineLayer& layer : outline.layers) {
    if (!can_resize(run.fork, layer.kind)) {
      throw InputError(layer.origin,
                       fmt::format("{} cannot resize a [{}] layer, so it stops when `random` draws a size",
                                   name_of(run.fork), name_of(layer.kind)),
                       "Set random=0.");
    }
    // pjreddie's stops resizing there.
    if (layer.kind == avgpool && run.fork == Fork::pjreddie) break;
  }
}

std::vector<Size> drawn_sizes(const DarknetOutline& outline, const DarknetRun& run) {
  if (run.inference) return {};
  if (run.fork == Fork::pjreddie) {
    if (outline.random != 0) return squares(608, 320);
    return outline.net_random != 0 && !outline.is_detector() ? squares(448, 128) : std::vector<Size>();
  }
  if (outline.random == 0) return {};
  const Recipe recipe = {.multi_scale = {cfg::scale_range_of(outline.random), outline.resize_step}};
  std::vector<Size> sizes = recipe.training_sizes(outline.input.size());
  std::ranges::reverse(sizes);
  return sizes;
}

int64_t images_at_once(const DarknetOutline& outline, const DarknetRun& run) {
  return run.inference && run.fork != Fork::pjreddie ? 1 : outline.mini_batch;
}

}  // namespace snugnet
