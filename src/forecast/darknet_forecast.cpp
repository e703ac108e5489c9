#include "forecast/darknet_forecast.hpp"

#include "cards/card_costs.hpp"
#include "forecast/driver_heap.hpp"

namespace snugnet {
namespace {

constexpr Bytes float_size = 4;

/// AlexeyAB's Darknet opens one for its stream, and every fork one for its first matrix product.
int cublas_handles(const DarknetOutline& outline, const DarknetRun& run) {
  const bool multiplies = std::ranges::any_of(outline.layers, [&run](const OutlineLayer& layer) {
    return layer.kind == LayerKind::connected || layer.kind == LayerKind::local ||
           layer.kind == LayerKind::deconvolutional ||
           (layer.kind == LayerKind::convolutional && run.build == Build::plain);
  });
  return (run.fork == Fork::alexeyab ? 1 : 0) + (multiplies ? 1 : 0);
}

/// What the driver and the libraries take. Snugnet's own context differs in its parts: it shrinks the threads' stacks.
Bytes context_bytes(const DarknetOutline& outline, const DarknetRun& run, const Card& card) {
  const Bytes cublas = (card.capability >= 90 ? 64 : 8) * mebibyte;
  const Bytes cudnn = run.build == Build::plain ? 0 : 12 * mebibyte;
  return round_up(opening_bytes(card) + cublas_handles(outline, run) * cublas + cudnn, DriverHeap::page);
}

/// For the kernels of other algorithms, and on a card that was never measured for its driver.
Bytes context_doubt(const DarknetRun& run, const Card& card) {
  return (card.measured ? 32 : run.build == Build::plain ? 64 : 256) * mebibyte;
}

/// Darknet mirrors every tensor on the host, but most mirrors are never written and so take no memory. The fixed
/// amounts are fitted to measurements.
Bytes host_bytes(const DarknetOutline& outline, const DarknetRun& run, const DarknetForecast& forecast) {
  const Bytes libraries = (run.build == Build::plain ? 400 : run.build == Build::cudnn ? 600 : 750) * mebibyte;
  const std::vector<LayerShapes> shapes = outline_shapes(outline, forecast.largest_size);
  const int64_t input = values_in(shapes.front().input);
  int64_t each_image = input;
  for (size_t layer = 0; layer < shapes.size(); ++layer) {
    if (outline.layers[layer].target_values > 0) each_image += 3 * values_in(shapes[layer].output);
  }
  const int64_t weight_copies = run.inference ? 1 : outline.adam ? 4 : 2;
  const int64_t sample = input + target_values(outline, run, shapes.back().output);
  const int64_t working = checked_product({run.inference ? 1 : outline.mini_batch, each_image});
  const Bytes model = float_size * (weight_copies * forecast.parameters + working);
  if (run.inference) return libraries + model;
  // Two whole batches, and what up to 64 threads hold as they decode and augment.
  const int64_t loaded_samples = 2 * outline.batch() + 5 * std::min<int64_t>(outline.batch(), 64) / 2;
  const Bytes loader = 140 * mebibyte + float_size * checked_product({loaded_samples, sample});
  return libraries + model + loader + forecast.peak.pinned_bytes;
}

}  // namespace

DarknetForecast forecast_darknet(const DarknetOutline& outline, const DarknetRun& run, const Card& card) {
  check_runs(outline, run);
  const Bytes context = context_bytes(outline, run, card);
  const auto replay = [&](Appetite appetite) {
    // cuDNN makes do with less as the card fills. Where even that is not enough, tell the need on a roomy card.
    DarknetPeak peak = replay_darknet(outline, run, card, appetite, card.usable_bytes - context);
    if (peak.held_bytes + context <= card.usable_bytes || run.build == Build::plain) return peak;
    return replay_darknet(outline, run, card, appetite, peak.held_bytes + 32 * gibibyte);
  };
  DarknetForecast forecast = {replay(Appetite::likely), context};
  DarknetPeak hungriest = run.build == Build::plain ? forecast.peak : replay(Appetite::most);
  forecast.device_bytes = forecast.peak.held_bytes + context;
  forecast.device_bytes_high =
      std::max(forecast.peak.held_bytes, hungriest.held_bytes) + context + context_doubt(run, card);
  forecast.workspace_bytes_high = std::max(forecast.peak.by_role[Role::workspace], hungriest.by_role[Role::workspace]);

  forecast.largest_size = outline.input.size();
  const auto area = [](Size size) { return size.height * size.width; };
  for (const Size size : drawn_sizes(outline, run)) {
    forecast.largest_size = std::ranges::max(forecast.largest_size, size, {}, area);
  }
  const std::vector<LayerShapes> shapes = outline_shapes(outline, outline.input.size());
  for (size_t layer = 0; layer < shapes.size(); ++layer) {
    forecast.parameters += layer_parameters(outline.layers[layer], shapes[layer]);
  }
  forecast.host_bytes = host_bytes(outline, run, forecast);
  return forecast;
}

}  // namespace snugnet
