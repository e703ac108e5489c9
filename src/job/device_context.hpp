#pragma once

// Where a job would run, and in how much memory. Here --memory becomes a budget.

#include <memory>
#include <optional>

#include "cards/cards.hpp"
#include "job/settings.hpp"
#include "plan/planner.hpp"
#include "runtime/backend.hpp"

namespace snugnet {

struct DeviceContext {
  /// A device that is here.
  DeviceContext(std::unique_ptr<Backend> opened, JobSettings asked);
  /// A card that is only modelled, so that a job can be planned but not started.
  DeviceContext(const Card& card, JobSettings asked);

  bool is_cpu() const { return device_model->device().id == "cpu"; }
  /// Whether the arena comes out of the computer's memory.
  bool uses_host_memory() const { return is_cpu() || device_model->device().integrated; }
  /// How many ranks have this computer between them.
  int sharers() const { return team != nullptr ? team->rank().local_count : 1; }

  /// Sets all that follows from the settings.
  void apply_settings();

  /// Has the backend join the other ranks.
  void join(Team& others);
  /// What all-reduce among cards will take that the device model cannot yet measure.
  Bytes exchange_bytes() const;

  /// Asks again what is free, for a job that takes `fixed_host_bytes` beside its arenas, and sets the budget.
  void settle_budget(Bytes fixed_host_bytes);

  JobSettings settings;
  Backend* backend = nullptr;  // the device model itself, if the device is here
  std::unique_ptr<DeviceModel> device_model;
  Target target;
  Bytes most_offloaded = 0;  // however much of the computer's memory is free
  int ranks = 1;
  Team* team = nullptr;  // null in a plan for several ranks

  // As measured.
  PlannerRules rules;
  Bytes capacity = 0;
  Bytes budget = 0;                    // --memory, but no more than the capacity; without it, that less a margin
  std::optional<Bytes> host_capacity;  // none for a card that is not here
};

/// The card that the settings name, else the device that they choose.
DeviceContext open_device(const JobSettings& settings);

/// The GPU that a forecast is for, found without opening it: the card named, else this machine's, else a stand-in.
struct ChosenCard {
  explicit ChosenCard(const JobSettings& settings);

  /// Modelled as if it were not here.
  DeviceContext context(JobSettings settings) const;

  Card card;
  std::optional<Bytes> budget;  // none for a stand-in without --memory
  bool assumed = false;
};

}  // namespace snugnet
