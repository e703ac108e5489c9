#pragma once

// A network that runs inside another framework, which keeps the parameters, the loss and the optimiser:
//
//   Guest guest(open_guest_device({.device = "cuda:0"}), network, DataType::bf16);
//   guest.start(arena_of(guest.plan(2 * gibibyte).allocated_bytes));
//   guest.cross(inputs_and_parameters, stream);  // each Crossing begins as guest.port(name)
//   guest.forward(seed, stream);
//   guest.cross(outputs_and_running_statistics, stream);
//   guest.cross(gradients_of_outputs, stream);
//   guest.backward(stream);
//   guest.cross(gradients_of_inputs_and_parameters, stream);
//
// Nothing lasts in the arena from one such round to the next, so any number of guests may take turns in one.

#include <map>
#include <memory>

#include "api/results.hpp"
#include "job/fitting.hpp"
#include "runtime/executor.hpp"

namespace snugnet {

/// What the guests of one device share.
struct GuestDevice {
  DeviceContext context;
  Bytes context_bytes = 0;
  std::shared_ptr<std::byte> host_arena;
  Bytes host_arena_bytes = 0;

  /// By the whole process, as --memory counts it. On a card that is only modelled, by its context.
  Bytes used_bytes() const { return context.backend != nullptr ? context.backend->used_bytes() : context_bytes; }
};

/// The device "card" is modelled as ChosenCard finds it, but with the context that another framework would open.
std::shared_ptr<GuestDevice> open_guest_device(JobSettings settings);

class Guest {
 public:
  /// Measures what the process holds, and finds the floor. `host_memory` is the most to offload.
  Guest(std::shared_ptr<GuestDevice> device, Network network, DataType precision,
        std::optional<Bytes> host_memory = {});

  /// What the figures of a plan count beside the arena: all that the process held, and what the driver will take.
  Bytes overhead_bytes() const { return fitting_->bound(0); }

  Bytes untiled_floor_bytes() { return fitting_->untiled_floor_bytes(); }

  /// Below the floor, gives a plan at the floor that is marked as not fitting.
  PlanResult plan(Bytes budget);

  /// Compiles the last plan for this arena, and spoils its contents. Throws NoPinnedMemory.
  void start(std::byte* arena);
  void stop() { executor_.reset(); }

  /// Our side of a crossing, once started. A port has the name of a parameter, or the number of an Input or Output
  /// node. That of its gradient ends in ".grad". `lengths` must count all of its values, or else leave out only
  /// padding.
  Crossing port(const std::string& name, const Crossing::Lengths& lengths) const;

  // These queue their work in the caller's stream.
  void cross(std::span<const Crossing> crossings, void* stream);
  void forward(uint64_t seed, void* stream);
  void backward(void* stream);

 private:
  Backend& backend() const;
  void find_ports();

  std::shared_ptr<GuestDevice> device_;
  Network network_;
  std::unique_ptr<Fitting> fitting_;
  Plan plan_;
  std::shared_ptr<std::byte> host_arena_;
  std::unique_ptr<Executor> executor_;
  std::map<std::string, View> ports_;
};

}  // namespace snugnet
