#include "job/guest.hpp"

#include <utility>

#include "cards/card_costs.hpp"
#include "job/advice.hpp"
#include "job/devices.hpp"
#include "job/plan_description.hpp"

namespace snugnet {

std::shared_ptr<GuestDevice> open_guest_device(JobSettings settings) {
  if (settings.device == "card") {
    settings.device = "auto";
    Card card = ChosenCard(settings).card;
    card.context_bytes = opening_bytes(card);
    return std::make_shared<GuestDevice>(GuestDevice{{card, settings}, card.context_bytes});
  }
  const std::optional<int> gpu = chosen_gpu(settings);
  const BackendSettings opening = {
      .device_index = gpu.value_or(0), .deterministic = settings.deterministic, .guest = true};
  return std::make_shared<GuestDevice>(GuestDevice{{open_backend(gpu ? "cuda" : "cpu", opening), settings}});
}

Guest::Guest(std::shared_ptr<GuestDevice> device, Network network, DataType precision, std::optional<Bytes> host_memory)
    : device_(std::move(device)), network_(std::move(network)) {
  DeviceContext& context = device_->context;
  context.settings.precision = name_of(precision);
  context.settings.host_memory = host_memory;
  context.apply_settings();
  Steps steps(context.target, [&](const Target& target) { return guest_step(network_, target); });
  fitting_ = std::make_unique<Fitting>(std::move(steps), context);
}

PlanResult Guest::plan(Bytes budget) {
  stop();
  plan_ = fitting_->plan(budget);
  PlanResult result = describe_memory(network_, device_->context.device_model->device(), *fitting_, plan_, budget);
  const RoutineNotes& notes = plan_.notes.front();
  result.slowdown = notes.slowdown();
  if (!result.fits) result.advice = what_tiles_need(*fitting_, device_->context.settings.deterministic);
  add_moves(notes, result);
  return result;
}

Backend& Guest::backend() const {
  ensure(device_->context.backend != nullptr, "a guest runs only on a device that is here");
  return *device_->context.backend;
}

void Guest::start(std::byte* arena) {
  stop();
  if (plan_.host_arena_bytes > device_->host_arena_bytes) {
    device_->host_arena = backend().allocate_pinned(plan_.host_arena_bytes);
    device_->host_arena_bytes = plan_.host_arena_bytes;
  }
  host_arena_ = device_->host_arena;
  executor_ = std::make_unique<Executor>(backend(), plan_, arena, host_arena_.get());
  executor_->wait();
  find_ports();
}

void Guest::find_ports() {
  const Step& step = plan_.step;
  ports_.clear();
  for (size_t id = 0; id < network_.parameters.size(); ++id)
    ports_[network_.parameters[id].name] = step.parameters[id].view;
  for (const auto& [id, gradient] : step.guest.parameter_gradients) {
    const View& value = step.parameters[id].view;
    ports_[network_.parameters[id].name + ".grad"] = gradient.reshaped(value.images, value.shape);
  }
  for (const auto& [node, value] : step.guest.inputs) ports_[std::to_string(node)] = value;
  for (const auto& [node, gradient] : step.guest.input_gradients) ports_[std::to_string(node) + ".grad"] = gradient;
  // The planner may have moved the outputs to other buffers, so these come from its routine.
  const kernel::Handover* handover = handover_of(step.routines.front());
  size_t output = 0;
  for (TensorId node = 0; node < network_.node_count(); ++node) {
    if (network_.get_if<Output>(node) == nullptr) continue;
    ports_[std::to_string(node)] = handover->outputs[output];
    if (const View& gradient = handover->gradients[output++]) ports_[std::to_string(node) + ".grad"] = gradient;
  }
}

Crossing Guest::port(const std::string& name, const Crossing::Lengths& lengths) const {
  ensure(executor_ && ports_.contains(name), "a started guest has the port " + name);
  const View& view = ports_.at(name);
  Crossing::Lengths stored = {view.images, view.shape.height, view.shape.width, view.shape.channels};
  if (view.elements() == lengths[0] * lengths[1] * lengths[2] * lengths[3]) stored = lengths;
  ensure(view.packed() && lengths[0] <= stored[0] && lengths[1] == stored[1] && lengths[2] == stored[2] &&
             lengths[3] <= stored[3],
         "a tensor fits its port " + name);
  return {.ours = executor_->addresses().of(view), .our_type = view.type, .stored = stored, .lengths = lengths};
}

void Guest::cross(std::span<const Crossing> crossings, void* stream) {
  backend().in_stream(stream, [&] { backend().cross(crossings); });
}

void Guest::forward(uint64_t seed, void* stream) {
  backend().in_stream(stream, [&] {
    const StepScalars scalars = {.seed = seed};
    executor_->upload(plan_.step.scalars, &scalars);  // from memory that is not pinned, a driver takes it at once
    executor_->run(plan_.step.guest.routine);
  });
}

void Guest::backward(void* stream) {
  backend().in_stream(stream, [&] { executor_->resume(plan_.step.guest.routine); });
}

}  // namespace snugnet
