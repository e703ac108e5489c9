#include "job/advice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "graph/shape_inference.hpp"
#include "graph/weights.hpp"
#include "job/host_plan.hpp"
#include "job/what_fits.hpp"

namespace snugnet {
namespace {

/// A pool, or a convolution much smaller than its input, needs its memory because of the layer before it.
int source_of_size(const Network& network, int layer) {
  const Shapes shapes = infer_shapes(network);
  for (;;) {
    const Layer& own = network.layers[layer];
    const Operation& operation = network.nodes[own.first].operation;
    const std::vector<TensorId>& inputs = network.nodes[own.first].inputs;
    const bool shrinks = values_in(shapes[inputs.front()]) > 4 * values_in(shapes[own.output]);
    const bool inherits = is_one_of<Convolution>(operation) ? shrinks : !is_one_of<Linear>(operation);
    if (!inherits || inputs.size() > 1 || inputs.front() == network_input) return layer;
    layer = network.nodes[inputs.front()].layer;
  }
}

std::string name_and_place(const Network& network, int layer) {
  return fmt::format("{} at {}", network.describe(layer), network.layers[layer].origin.text());
}

std::string mini_batches_of(const Recipe& recipe) {
  return fmt::format("mini-batches of {} (batch={}, subdivisions={})", counted(recipe.mini_batch, "image", "images"),
                     recipe.batch(), recipe.subdivisions);
}

std::string lack_of_host_memory(const Model& model, const DeviceContext& context, const PlanResult& forecast) {
  const Bytes pixels = model.recipe.mini_batch * values_in(model.network.input);
  if (!forecast.inference && model.recipe.mini_batch > 1 && pixels > weights_bytes(model.network)) {
    return fmt::format("It takes {} there, mostly for its {}, and {} are free.\n  Lower batch, or raise subdivisions.",
                       format_bytes(forecast.host_bytes), mini_batches_of(model.recipe),
                       format_bytes(context.host_capacity.value_or(0)));
  }
  const auto largest = std::ranges::max_element(model.network.parameters, {}, &Parameter::elements);
  const int layer = largest != model.network.parameters.end() ? largest->layer : 0;
  return fmt::format(
      "Its weights, checkpoints and mini-batches take {} there, and {} are free. The most weights are due to {}.\n  "
      "Close other programs, raise the container's limit if there is one, or check that layer's size.",
      format_bytes(forecast.host_bytes), format_bytes(context.host_capacity.value_or(0)),
      name_and_place(model.network, source_of_size(model.network, layer)));
}

/// Why the device cannot give the floor, or else that it can.
std::string what_there_is(const DeviceContext& context, Bytes floor) {
  const Crowd crowd = context.backend != nullptr ? context.backend->crowd() : Crowd{};
  if (floor <= context.capacity) {
    std::string enough = fmt::format("--memory {}MiB would do. ", divide_up(floor, mebibyte));
    if (context.settings.memory || crowd.bytes == 0) return enough;
    return fmt::format("Little is free, as {} are held by {}. With no margin for them, {}", format_bytes(crowd.bytes),
                       crowd.who, enough);
  }
  if (floor > context.capacity + crowd.bytes) {
    return fmt::format("The device has only {} to give. ", format_bytes(context.capacity));
  }
  return fmt::format(
      "The card is large enough, but only {} are free: {} are held by {}.\n  Stop one, or pick another "
      "card with --device. ",
      format_bytes(context.capacity), format_bytes(crowd.bytes), crowd.who);
}

std::string what_would_fit(const Model& model, const DeviceContext& context) {
  if (const auto subdivisions = subdivisions_within(model, context, &Fitting::floor_bytes)) {
    if (!uses_batch_norm(model.network)) return fmt::format("--set subdivisions={} fits.", *subdivisions);
    return fmt::format(
        "--set subdivisions={} fits, but batch norm then sees mini-batches of {} rather than {}, which changes the "
        "result.",
        *subdivisions, model.recipe.batch() / *subdivisions, model.recipe.mini_batch);
  }
  if (const auto size = size_within(model, context)) {
    return fmt::format("No subdivisions are enough, but --set width={} --set height={} fits.", size->width,
                       size->height);
  }
  return "Neither more subdivisions nor a smaller size alone is enough: take a smaller model, or check its layers' "
         "filters.";
}

}  // namespace

std::string what_tiles_need(Fitting& fitting, bool deterministic) {
  const std::optional<Fitting::TiledFloor> floor = fitting.floor_out_of_reach();
  if (!floor) return "";
  std::string text = fmt::format("Tiles would bring that down to {}", format_bytes(floor->bytes));
  if (floor->host_bytes > 0)
    text += fmt::format(", with --host-memory {}MiB and twice that free", divide_up(floor->host_bytes, mebibyte));
  return text + (deterministic ? ", but --deterministic rules them out, since they change the order of sums." : ".");
}

std::string advise(const Model& model, const DeviceContext& context, Fitting& fitting, const PlanResult& forecast) {
  if (!forecast.host_fits) return lack_of_host_memory(model, context, forecast);
  std::string advice = fmt::format("The least that works is {}", format_bytes(forecast.floor_bytes));
  constexpr int64_t largest_usual_mini_batch = 1024;
  if (!forecast.inference && model.recipe.mini_batch > largest_usual_mini_batch) {
    advice += ", set by its " + mini_batches_of(model.recipe);
  } else if (forecast.floor_bytes < forecast.untiled_floor_bytes && 2 * fitting.fixed_bytes() > forecast.floor_bytes) {
    advice +=
        fmt::format(" in tiles, {} of it for the GPU's context and the weights", format_bytes(fitting.fixed_bytes()));
  } else if (forecast.floor_layer != no_layer) {
    advice += ", set by " + name_and_place(model.network, source_of_size(model.network, forecast.floor_layer));
  }
  const std::string tiles = what_tiles_need(fitting, context.settings.deterministic);
  advice += ".\n  " + (tiles.empty() ? "" : tiles + "\n  ") + what_there_is(context, forecast.floor_bytes);
  if (const Bytes overhead = fitting.bound(0); overhead > 0 && overhead >= context.budget) {
    return advice + fmt::format("The GPU's context alone takes {}, whatever the model.", format_bytes(overhead));
  }
  return advice + (forecast.inference ? "A smaller width and height would need less." : what_would_fit(model, context));
}

}  // namespace snugnet
