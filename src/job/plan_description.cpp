#include "job/plan_description.hpp"

#include <fmt/core.h>

#include "graph/weights.hpp"
#include "job/host_plan.hpp"
#include "plan/memory_use.hpp"

namespace snugnet {
namespace {

std::vector<MemoryPart> parts_of(const Plan& plan, Bytes device_bytes) {
  const MemoryUse use = memory_use(plan);
  std::vector<MemoryPart> parts = parts_by_role(use.by_role);
  parts.push_back({"gaps", plan.arena_bytes - use.live_bytes});
  parts.push_back({"context", device_bytes - plan.arena_bytes});
  return parts;
}

std::string reason_for(const Decision& decision, bool all_fit) {
  if (all_fit) return "there is room for everything";
  const auto time = [](double seconds) { return fmt::format("{:.2f} ms", 1e3 * seconds); };
  const std::string recomputing =
      decision.recompute_seconds ? "recomputing takes " + time(*decision.recompute_seconds) : "it cannot be recomputed";
  const std::string moving = decision.transfer_seconds
                                 ? fmt::format("moving takes the link {} each way", time(*decision.transfer_seconds))
                                 : "there is no host memory to move it to";
  if (recomputes(decision.fate)) return fmt::format("{}, while {}", recomputing, moving);
  if (offloads(decision.fate))
    return fmt::format("{}, beside the kernels where there is room, while {}", moving, recomputing);
  return fmt::format("others free the room for less: {}, and {}", recomputing, moving);
}

std::string kind_of(const Decision& decision) {
  if (decision.maker.empty()) return "bytes";
  if (decision.maker == kernel::Convolve::name || decision.maker == kernel::FusedConvolve::name)
    return "before activation";
  if (decision.maker == kernel::BatchNormFinish::name) return "batch statistics";
  if (decision.maker == kernel::Sum::name) return "copy or sum";
  return decision.maker == kernel::Pool::name && !decision.recompute_seconds ? "pool positions" : "output";
}

}  // namespace

void add_moves(const RoutineNotes& notes, PlanResult& result) {
  for (const Decision& decision : notes.decisions) {
    const char* fate = recomputes(decision.fate) ? "recomputed" : offloads(decision.fate) ? "offloaded" : "kept";
    result.tensors.push_back({decision.layer, kind_of(decision), decision.bytes, fate,
                              reason_for(decision, result.budget_bytes >= result.fastest_bytes), decision.tiles});
    result.recomputed_bytes += recomputes(decision.fate) ? decision.bytes : 0;
  }
}

std::vector<MemoryPart> parts_by_role(std::map<Role, Bytes> bytes) {
  return {{"weights", bytes[Role::weights]},    {"optimiser", bytes[Role::optimiser]},
          {"input", bytes[Role::input]},        {"activations", bytes[Role::activation]},
          {"gradients", bytes[Role::gradient]}, {"workspace", bytes[Role::workspace]}};
}

PlanResult describe_memory(const Network& network, const Device& device, Fitting& fitting, const Plan& plan,
                           Bytes budget) {
  const Bytes device_bytes = fitting.likely_bytes(plan);
  return {.device = device.id,
          .device_name = device.name,
          .precision = std::string(name_of(plan.step.target.precision)),
          .layers = network.layer_count(),
          .parameters = parameter_count(network),
          .fits = fitting.floor_bytes() <= budget,
          .budget_bytes = budget,
          .device_bytes = device_bytes,
          .device_bytes_high = fitting.most_bytes(plan),
          .allocated_bytes = plan.arena_bytes,
          .unplanned_bytes = fitting.unplanned_arena_bytes(plan),
          .floor_bytes = fitting.floor_bytes(),
          .host_bytes = plan.host_arena_bytes,
          .parts = parts_of(plan, device_bytes),
          .fastest_bytes = fitting.fastest_bytes(),
          .floor_layer = fitting.floor_layer(),
          .offloaded_bytes = plan.host_arena_bytes,
          .untiled_floor_bytes = fitting.untiled_floor_bytes(),
          .tile_bytes = iteration_times(plan).tile_bytes,
          .link_bytes = iteration_times(plan).link_bytes};
}

PlanResult describe_plan(const Model& model, const Device& device, Fitting& fitting, const Plan& plan, Bytes budget) {
  PlanResult result = describe_memory(model.network, device, fitting, plan, budget);
  const bool inference = result.inference = plan.step.training.empty();
  const Size own = model.network.input.size();
  const Size largest = inference ? own : model.recipe.training_sizes(own).back();
  result.batch = inference ? plan.step.inference.images.images : model.recipe.batch();
  result.subdivisions = inference ? 1 : model.recipe.subdivisions;
  result.width = largest.width;
  result.height = largest.height;
  result.host_bytes += fixed_host_bytes(model, plan.step);
  if (inference) return result;
  const RoutineNotes times = iteration_times(plan);
  result.estimated_seconds = times.seconds;
  result.slowdown = times.slowdown();
  add_moves(plan.notes[static_cast<size_t>(heaviest_pass(plan.step).learn)], result);
  return result;
}

}  // namespace snugnet
