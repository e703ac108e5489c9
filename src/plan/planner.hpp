#pragma once

#include <deque>

#include "plan/assembly.hpp"
#include "plan/search.hpp"

namespace snugnet {

/// Turns a step into the fastest plan that it can find for a budget.
class Planner {
 public:
  /// Asks `costs` for all that it will need.
  Planner(Step step, Costs& costs, const PlannerRules& rules);

  struct Floor {
    Bytes arena_bytes = 0;  // every budget from here up succeeds
    int layer = no_layer;   // whose turn it is when that much is needed
  };

  const Step& step() const { return step_; }
  /// What stays on the device under every plan.
  Bytes fixed_bytes() const { return lasting_.bytes - lasting_.movable_bytes; }
  Floor floor();
  Bytes fastest_arena_bytes();
  double fastest_seconds(size_t routine) { return fastest(parts_[routine]).seconds; }

  /// Whether memory may be spent on overlapping work. Close to the floor, the routines make better use of it.
  bool is_roomy(Bytes arena_budget);

  /// Uses no more than the fastest plan needs. Below the floor, gives a slow plan at the floor. It has passed the
  /// validator.
  Plan plan(Bytes arena_budget, Scope scope = Scope::all);

 private:
  /// One routine's plan, short of its place in the step.
  struct Layout {
    Fates fates;
    Bytes limit;
    Placement placement;
    double seconds;
  };

  struct Part {
    Part(const Step& step, const Routine& source, Costs& costs, const PlannerRules& rules);

    const Routine& routine;
    Problem problem;
    Search search;
    std::optional<Layout> fastest, leanest;
  };

  Layout lay_out(const Part& part, Fates fates, Bytes limit, Bytes good_enough) const;
  const Layout& fastest(Part& part);
  const Layout& leanest(Part& part);
  void borrow_leanest(Part& part, const Fates& fates, Bytes room);
  /// What the floor leaves for the routines.
  Bytes floor_room() { return floor().arena_bytes - fixed_bytes(); }
  std::optional<Layout> search_within(const Part& part, Bytes room) const;
  /// For each room, a layout of each part. Those out of scope have no fates.
  std::vector<std::vector<Layout>> within(const std::vector<Bytes>& rooms, Scope scope);
  Plan join(const std::vector<Layout>& layouts, bool state_on_host, bool for_streams);
  Plan plan_without_inbox(Bytes arena_budget, bool for_streams, Scope scope);
  void receive_images(Plan& plan, bool through_inbox) const;

  Step step_;
  Speeds speeds_;
  Lasting lasting_;
  Bytes inbox_bytes_ = 0;
  std::deque<Part> parts_;
  std::optional<Floor> floor_;
};

/// The fastest plan, whatever memory it takes.
Plan make_plan(Step step, Costs& costs);

}  // namespace snugnet
