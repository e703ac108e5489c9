#include <fmt/core.h>

#include "forecast/comparison.hpp"
#include "forecast/darknet_job.hpp"
#include "formats/model_file.hpp"
#include "graph/shape_inference.hpp"
#include "job/devices.hpp"
#include "job/plan_description.hpp"
#include "plan/memory_use.hpp"

namespace snugnet {
namespace {

std::vector<LayerShare> name_layers(const DarknetOutline& outline, Size size) {
  const std::vector<LayerShapes> shapes = outline_shapes(outline, size);
  std::vector<LayerShare> layers;
  for (const OutlineLayer& layer : outline.layers) {
    const Shape& shape = shapes[layers.size()].passed_on;
    layers.push_back({std::string(name_of(layer.kind)),
                      fmt::format("{}x{}x{}", shape.width, shape.height, shape.channels), layer.origin.line});
  }
  return layers;
}

std::vector<LayerShare> name_layers(const Network& network, Size size) {
  const Shapes shapes = infer_shapes(network, size);
  std::vector<LayerShare> layers;
  for (const Layer& layer : network.layers) {
    const Shape& shape = shapes[layer.output];
    layers.push_back(
        {layer.kind, fmt::format("{}x{}x{}", shape.width, shape.height, shape.channels), layer.origin.line});
  }
  return layers;
}

std::vector<Moment> moments_of(const Plan& plan) {
  const RoutineId id = plan.step.training.empty() ? plan.step.inference.infer : heaviest_pass(plan.step).learn;
  const Routine& routine = plan.step.routines[static_cast<size_t>(id)];
  const size_t forward_calls = plan.step.training.empty() ? routine.calls.size() : routine.forward_calls;
  const std::vector<MemoryUse> uses = memory_over(plan.step, routine);
  // Tiles take more calls than a chart can show, so the fullest of each few stands for them.
  const int64_t few = divide_up(std::ssize(uses), 4000);
  std::vector<Moment> moments;
  for (auto first = uses.begin(); first != uses.end();) {
    const auto end = first + std::min<int64_t>(few, uses.end() - first);
    const size_t call =
        std::ranges::max_element(std::exchange(first, end), end, {}, &MemoryUse::live_bytes) - uses.begin();
    moments.push_back({routine.calls[call].layer, call >= forward_calls, parts_by_role(uses[call].by_role)});
  }
  return moments;
}

void add_shares(const Plan& plan, const PlanResult& described, std::vector<LayerShare>& layers) {
  for (const Buffer& buffer : plan.step.buffers) {
    if (buffer.layer != no_layer && buffer.lifetime == Lifetime::run)
      layers[buffer.layer].lasting_bytes += buffer.bytes;
  }
  for (const TensorPlan& tensor : described.tensors) {
    if (tensor.layer == no_layer) continue;
    LayerShare& layer = layers[tensor.layer];
    (tensor.fate == "kept"         ? layer.kept_bytes
     : tensor.fate == "recomputed" ? layer.recomputed_bytes
                                   : layer.offloaded_bytes) += tensor.bytes;
  }
}

void add_snugnet(const Model& model, const DeviceContext& context, const PlanResult& shown, Profile& profile) {
  Fitting fitting = shown.inference ? Fitting(inference_steps(model.network, 1, context.target), context)
                                    : Fitting::at_largest_size(model, context);
  const Bytes rest = shown.fastest_bytes - fitting.fastest_bytes();  // by which a real card differs from its model
  const Plan plan = fitting.plan(shown.budget_bytes - rest);
  profile.step = moments_of(plan);
  add_shares(plan, shown, profile.layers);

  // Spaced quadratically, because the speed changes most near the floor.
  constexpr int64_t intervals = 7;
  const Bytes span = shown.fastest_bytes - shown.floor_bytes;
  for (int64_t point = 0; point < intervals && span > 0 && !shown.inference; ++point) {
    const Bytes budget = shown.floor_bytes + span * point * point / (intervals * intervals);
    profile.curve.push_back({budget, iteration_times(fitting.plan(budget - rest)).slowdown()});
  }
  profile.curve.push_back({shown.fastest_bytes, 1});
}

}  // namespace

Profile profile_memory(const Rivals& rivals) {
  const ModelSource& source = rivals.source;
  Profile profile = {Path(source.name).filename().string(), compare_memory(rivals)};
  JobSettings quiet = rivals.settings;
  quiet.warn = [](const std::string&) {};  // the comparison has given them

  const auto& ours = profile.comparison.rival();
  const auto& theirs = profile.comparison.darknet;
  std::string not_darknets;
  const auto outline = unless_refused(
      not_darknets, [&] { return parse_darknet_outline(source.text, source.name, source.overrides, quiet.warn); });
  if (ours && rivals.model) {
    const Model model = with_subdivisions(*rivals.model, ours->inference ? 1 : ours->subdivisions);
    const Size size = {ours->height, ours->width};
    profile.layers = outline ? name_layers(*outline, size) : name_layers(model.network, size);
    add_snugnet(model, wants_cpu(quiet) ? open_device(quiet) : rivals.card.context(quiet), *ours, profile);
  }
  if (theirs && outline) {
    if (!ours) profile.layers = name_layers(*outline, {theirs->height, theirs->width});
    const DarknetJob job(source, rivals.darknet, rivals.card, quiet);
    const std::vector<Bytes> bytes = job.forecast(job.setting()).peak.by_layer;
    for (size_t layer = 0; layer < bytes.size(); ++layer) profile.layers[layer].darknet_bytes = bytes[layer];
  }
  return profile;
}

}  // namespace snugnet
