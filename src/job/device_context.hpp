#pragma once

// Where a job would run, and in how much memory. Not public.

#include <memory>

#include "api/snugnet.hpp"
#include "cards/cards.hpp"
#include "plan/planner.hpp"
#include "runtime/backend.hpp"

namespace snugnet {

/// The GPU that a forecast is for, found without opening it: the card named, else this machine's, else a stand-in.
struct ChosenCard {
  explicit ChosenCard(const Options& options);

  Card card;
  std::optional<Bytes> budget;  // none for a stand-in without --memory
  bool assumed = false;
};

struct DeviceContext {
  /// The card named, else the device that the options choose.
  explicit DeviceContext(const Options& options);
  /// That card, modelled as if it were not here.
  DeviceContext(const ChosenCard& chosen, const Options& options);
  DeviceContext(std::unique_ptr<DeviceModel> device, std::optional<Bytes> memory, const Options& options);

  /// Null unless the device is here.
  Backend* backend() const { return dynamic_cast<Backend*>(device_model.get()); }
  bool is_cpu() const { return device_model->device().id == "cpu"; }
  /// Whether the arena comes out of the computer's memory.
  bool uses_host_memory() const { return is_cpu() || device_model->device().integrated; }
  /// How many ranks have this computer between them.
  int sharers() const { return team != nullptr ? team->rank().local_count : 1; }

  /// Has the backend join the other ranks.
  void join(Team& others);
  /// What exchanging with other cards will take that the device model cannot yet measure.
  Bytes exchange_bytes() const;

  /// Asks again what is free, for a job that takes `fixed_host_bytes` beside its arenas.
  void measure(Bytes fixed_host_bytes);

  std::unique_ptr<DeviceModel> device_model;
  Target target;
  std::optional<Bytes> asked;  // --memory
  Bytes most_offloaded;        // however much of the computer's memory is free
  int ranks = 1;
  Team* team = nullptr;             // null in a plan for several ranks
  int64_t agreed_subdivisions = 1;  // the least that subdivisions=auto may choose, for the sake of other ranks

  // As measured.
  PlannerRules rules;
  Bytes capacity = 0;
  Bytes budget = 0;
  std::optional<Bytes> host_capacity;  // none for a card that is not here
};

/// Whether the options insist on the CPU, so that no GPU is of interest.
bool wants_cpu(const Options& options);

}  // namespace snugnet
