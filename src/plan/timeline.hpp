#pragma once

#include <vector>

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
  /// A task's first or repeated run. "Gap n" is the moment before slot n.
  struct Slot {
    int task;
    int serves;  // the task that it runs for: itself, unless it is repeated
    int way = 0;
  };

  enum class Origin : uint8_t { first_run, second_run, host };

  /// One of a tensor's stays on the device, from slot to slot.
  struct Stay {
    int tensor;
    Origin origin;
    int first = -1;
    int last = -1;
  };

  /// The copy of a stay to or from the host, from gap to gap.
  struct Transfer {
    int stay;
    int start;
    int finish;
  };

  explicit Timeline(const Problem& problem);

  /// Wherever the limit is passed, engines are the most frugal and transfers are waited for.
  Outcome play(const Fates& fates, Bytes limit);

  /// Times fates that do not fit yet as if the limit were their peak, so that a search sees what a move will cost.
  Outcome preview(const Fates& fates, Bytes limit);

  /// Spares the timing of fates that pass the limit, for a search that would drop them anyway.
  Outcome play_if_within(const Fates& fates, Bytes limit);

  // Of the last play:
  const std::vector<Slot>& slots() const { return slots_; }
  const std::vector<Stay>& stays() const { return stays_; }
  const std::vector<Transfer>& departures() const { return departures_; }
  const std::vector<Transfer>& arrivals() const { return arrivals_; }
  int fullest_task() const { return fullest_task_; }

 private:
  /// A transfer as the link sees it. Arrivals are departures with time running backwards.
  struct Shipment {
    Bytes bytes;
    int ready;       // the gap at which it starts
    int holds_from;  // the slot from which its memory is in use for the transfer alone
    int deadline;    // the last gap at which it may finish
    int finish = 0;
  };

  int lay_out(const Fates& fates);
  int bring_back(int time, const Fates& fates);
  void run_first(int time);
  void touch(int tensor);
  Outcome measure(const Fates& fates, Bytes limit);
  void spend_room(Bytes limit, Outcome& outcome);
  void add_transfers(Bytes limit, Outcome& outcome);
  double ship(Bytes limit);

  const Problem& problem_;
  std::vector<Slot> slots_;
  std::vector<Stay> stays_;
  std::vector<Transfer> departures_, arrivals_;
  int fullest_task_ = 0;

  std::vector<int> current_;  // each tensor's stay, or one of the two below
  static constexpr int unborn = -1;
  static constexpr int absent = -2;
  std::vector<int> first_stay_, returned_, repeats_, out_by_;
  std::vector<Bytes> bytes_, holds_;  // for each slot
  std::vector<double> seconds_, done_;
  std::vector<Shipment> shipments_;

  /// The forward pass is the same under all fates, so each play starts from here.
  struct {
    std::vector<Slot> slots;
    std::vector<Stay> stays;
    std::vector<int> current;
  } after_forward_;
};

}  // namespace snugnet
