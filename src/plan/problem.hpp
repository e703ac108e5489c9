#pragma once

#include <optional>
#include <vector>

#include "plan/costs.hpp"
#include "step/step.hpp"

namespace snugnet {

/// What happens to a tensor between its last use in the forward pass and its next use. One that comes back "briefly"
/// only to help recompute another is let go again at once.
enum class Fate : uint8_t { keep, recompute, offload, recompute_briefly, offload_briefly };

constexpr bool recomputes(Fate fate) { return fate == Fate::recompute || fate == Fate::recompute_briefly; }
constexpr bool offloads(Fate fate) { return fate == Fate::offload || fate == Fate::offload_briefly; }
constexpr bool is_brief(Fate fate) { return fate == Fate::recompute_briefly || fate == Fate::offload_briefly; }

/// One for each of a problem's tensors.
using Fates = std::vector<Fate>;

/// A routine reduced to what decides its memory and its time. Tasks are its calls, and tensors its own buffers.
struct Problem {
  /// A way to run a task.
  struct Way {
    int engine = 0;
    int64_t slices = 1;  // of the mini-batch, run one after the other
    Bytes workspace = 0;
    double seconds = 0;
  };

  struct Task {
    std::vector<int> tensors;    // all that it touches
    std::vector<int> written;    // of those
    std::vector<int> resting;    // those for which it is the last use in the forward pass
    std::vector<int> sources;    // those that a second run reads, but for its own result
    int result = -1;             // the one that a second run writes; -1: it cannot run again
    int sources_last_until = 0;  // the last task before which a second run would still read the same values
    std::vector<Way> ways;       // each is slower than the one before, and needs less workspace
  };

  struct Tensor {
    BufferId buffer = BufferId::none;
    Bytes bytes = 0;
    Lifetime lifetime = Lifetime::local;
    std::vector<int> writers;  // its tasks in the forward pass
    bool used_backward = false;
    std::vector<Fate> options;  // the fastest first; just `keep` if it must stay
  };

  /// Tensors with the same options, whose fates a search changes together.
  struct Cohort {
    std::vector<int> tensors;
    Bytes bytes = 0;
  };

  /// `same_sums` rules out all ways but one, since another engine or slicing would round differently.
  Problem(const Step& step, const Routine& routine, Costs& costs, bool same_sums);

  Fates fastest_fates() const;
  /// Of its own tasks alone, each run in its fastest way.
  double recompute_seconds(const Tensor& tensor) const;

  std::vector<Task> tasks;
  std::vector<Tensor> tensors;
  std::vector<int> movable;     // the tensors with more than one option
  std::vector<Cohort> cohorts;  // of those. Each is one tensor, unless the routine is very long
  int forward_tasks = 0;
  Speeds speeds;
};

}  // namespace snugnet
