#pragma once

#include <vector>

#include "plan/itinerary.hpp"
#include "plan/link.hpp"
#include "plan/problem.hpp"

namespace snugnet {

/// What a choice of fates comes to.
struct Outcome {
  int obstacle = -1;  // a tensor that cannot be recomputed when it is needed. If there is one, nothing else is set
  Bytes peak = 0;     // with the least workspace, and no transfer running beside a kernel
  double excess = 0;  // bytes over the limit, summed over the tasks
  double seconds = 0;
  double link_seconds = 0;
  Bytes host_bytes = 0;

  bool possible() const { return obstacle < 0; }
};

/// Plays a routine under a choice of fates, with exact memory and estimated time. A tensor that is needed and absent
/// is brought back just then. Whatever room is left under the limit buys speed: faster engines first, then transfers
/// that run beside the kernels. The search calls this thousands of times, so it reuses its vectors.
class Timeline {
 public:
  explicit Timeline(const Problem& problem);

  /// Wherever the limit is passed, engines are the most frugal and transfers are waited for.
  Outcome play(const Fates& fates, Bytes limit);

  /// Times fates that do not fit yet as if the limit were their peak, so that a search sees what a move will cost.
  Outcome preview(const Fates& fates, Bytes limit);

  /// Spares the timing of fates that pass the limit, for a search that would drop them anyway.
  Outcome play_if_within(const Fates& fates, Bytes limit);

  // Of the last play:
  Itinerary itinerary() const { return {slots_, stays_, departures_, arrivals_}; }
  int fullest_task() const { return fullest_task_; }

 private:
  using Slot = Itinerary::Slot;
  using Origin = Itinerary::Origin;
  using Stay = Itinerary::Stay;
  using Transfer = Itinerary::Transfer;

  int lay_out(const Fates& fates);
  int bring_back(int time, const Fates& fates);
  void run_first(int time);
  void touch(int tensor);
  Outcome measure(const Fates& fates, Bytes limit);
  void spend_room(Bytes limit, Outcome& outcome);
  void add_transfers(Bytes limit, Outcome& outcome);

  const Problem& problem_;
  std::vector<Slot> slots_;
  std::vector<Stay> stays_;
  std::vector<Transfer> departures_, arrivals_;
  int fullest_task_ = 0;

  std::vector<int> current_;  // each tensor's stay, or one of the two below
  static constexpr int unborn = -1;
  static constexpr int absent = -2;
  std::vector<int> first_stay_, returned_, repeats_, departure_of_;
  std::vector<Bytes> bytes_;  // for each slot
  std::vector<double> seconds_;
  Link link_;

  /// The forward pass is the same under all fates, so each play starts from here.
  struct {
    std::vector<Slot> slots;
    std::vector<Stay> stays;
    std::vector<int> current;
  } after_forward_;
};

}  // namespace snugnet
