#pragma once

#include "plan/itinerary.hpp"
#include "plan/link.hpp"
#include "step/step.hpp"

namespace snugnet {

/// Tasks in a fixed order, and the tensors that each needs on the device.
struct Workload {
  struct Tensor {
    Bytes bytes = 0;
    Lifetime lifetime = Lifetime::local;  // only a local one may leave
  };
  struct Use {
    int tensor;
    bool writes;
  };
  struct Task {
    size_t end_of_uses;  // they start where those of the task before end
    double seconds;
    Bytes workspace;
  };

  std::vector<Tensor> tensors;
  std::vector<Use> uses;
  std::vector<Task> tasks;
};

/// Less than this takes longer to start than to move.
Bytes least_worth_moving(const Speeds& speeds);

/// Keeps a workload within a limit by evicting the tensor whose next use is furthest off (Belady's rule), at any point
/// of it. A search calls it thousands of times, so it reuses its vectors.
class Pager {
 public:
  struct Outcome {
    double seconds = 0;
    Bytes peak = 0;  // above the limit, if a task's own tensors are
    Bytes host_bytes = 0;
  };

  explicit Pager(const Speeds& speeds) : speeds_(speeds), link_(speeds) {}

  /// It leaves `slack` of the limit, or at most a quarter, to transfers that run beside the kernels.
  Outcome play(const Workload& workload, Bytes limit, Bytes slack);

  /// Of the last play. Each task has one slot.
  const Itinerary& itinerary() const { return itinerary_; }

 private:
  struct State {
    int next_use = 0;
    int stay = -1;        // its present one
    int departure = -1;   // of its last copy on the host
    int last_write = -1;  // if that copy lacks one
  };

  void choose_stays(const Workload& workload, Bytes limit);
  void evict(int tensor);
  double time_transfers(const Workload& workload, Bytes limit, Bytes slack);
  Bytes host_peak(const Workload& workload);

  Speeds speeds_;
  Link link_;
  Itinerary itinerary_;
  std::vector<State> states_;
  std::vector<int> next_uses_;                   // for each use
  std::vector<std::pair<int, int>> candidates_;  // a heap of ranks and tensors, some of them stale
  std::vector<int> order_;                       // of the departures
  std::vector<Bytes> bytes_;                     // for each slot
  std::vector<double> seconds_;
};

}  // namespace snugnet
