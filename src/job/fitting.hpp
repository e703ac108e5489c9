#pragma once

#include <algorithm>

#include "graph/recipe.hpp"
#include "job/device_context.hpp"
#include "plan/tiled/tiled_planner.hpp"

namespace snugnet {

/// A fused kernel holds more tensors at once, so near the floor a step without any may be the better one.
struct Steps {
  Step fused;
  std::optional<Step> plain;  // unless the target fuses nothing anyway

  Steps(const Target& target, const std::function<Step(const Target&)>& lower);

  /// The one with more calls and tensors.
  const Step& longest() const { return plain ? *plain : fused; }
};

Steps training_steps(const Model& model, const Target& target);
Steps inference_steps(const Network& network, int64_t images, const Target& target);

/// A step on a device model, in memory as --memory counts it: the planner's arena, and what the device model needs
/// beside it. It takes the fastest of the fused and the plain step, each whole or in tiles.
class Fitting {
 public:
  /// `other_sizes` are left out of the step. Their routines count only towards the overhead.
  Fitting(Steps steps, const DeviceContext& context, int64_t other_sizes = 0);

  /// Of training at the largest size that `random=` draws. That size sets the floor and the slowdown, and is planned
  /// in a fraction of the time that all take.
  static Fitting at_largest_size(Model model, const DeviceContext& context);

  /// Asks the device model again what it needs beside the arena. Recomputation and transfers may double the calls.
  void measure_overhead() { most_overhead_ = overhead(2 * (calls_ + other_calls_)); }

  Bytes floor_bytes() { return bound(floor().arena_bytes); }
  int floor_layer() { return floor().layer; }
  /// The part of the floor that the device's context and the weights take.
  Bytes fixed_bytes() const { return bound(planner_->fixed_bytes()); }
  Bytes untiled_floor_bytes() { return bound(leanest().floor().arena_bytes); }
  Bytes fastest_bytes() { return bound(planner_->fastest_arena_bytes()) + branch_bytes_; }
  Bytes unplanned_arena_bytes(const Plan& plan) const;

  /// What tiles would bring the floor down to, but for --deterministic or a lack of host memory.
  struct TiledFloor {
    Bytes bytes;
    Bytes host_bytes;  // if there is less
  };
  std::optional<TiledFloor> floor_out_of_reach();

  /// Below the floor, gives a plan at the floor.
  Plan plan(Bytes budget);

  /// What a process with this plan will hold, and a bound that it will not pass.
  Bytes likely_bytes(const Plan& plan) const;
  Bytes most_bytes(const Plan& plan) const { return bound(plan.arena_bytes) + branch_bytes_of(plan); }

  /// For a plan that does not branch.
  Bytes bound(Bytes arena_bytes) const {
    return std::max(round_up(arena_bytes, unit_) + most_overhead_, opening_bytes_);
  }

 private:
  struct Found {
    Plan plan;
    bool is_tiled = false;
  };

  Planner& leanest();
  bool tiles_go_lower();
  bool must_tile(Bytes arena_budget);
  Planner::Floor floor();

  // Each of these takes the arena's budget.
  Plan best_rung_within(Bytes arena_budget);
  Found fastest_within(Bytes arena_budget, Scope scope);
  Plan untiled(Bytes arena_budget, Scope scope);
  Plan plan_within(Planner& planner, Bytes arena_budget, Scope scope) const;
  /// Nothing, at once, if it would take far longer than `rival_seconds`.
  std::optional<Plan> in_tiles(Bytes arena_budget, Scope scope, double rival_seconds);

  Bytes overhead(int64_t calls) const { return device_model_.overhead_bytes(calls) + exchange_bytes_; }
  Bytes branch_bytes_of(const Plan& plan) const { return plan.step.routines.front().branches ? branch_bytes_ : 0; }

  DeviceModel& device_model_;
  Bytes exchange_bytes_;
  Bytes opening_bytes_;  // counted only on a card with less free than that, which could not be opened
  Bytes unit_;
  Bytes unplanned_;
  int64_t other_calls_;
  int64_t calls_;
  Bytes branch_bytes_;
  std::unique_ptr<Planner> planner_, plain_planner_;
  std::vector<TiledPlanner> tilers_;  // of the same steps, if the device has a link
  bool same_sums_;
  bool outgrows_cudnn_;
  bool tiles_failed_ = false;  // in the last plan: an engine took far more workspace than their floor allowed for
  Bytes most_overhead_ = 0;
};

}  // namespace snugnet
