#pragma once

#include "plan/problem.hpp"
#include "plan/tiled/pager.hpp"
#include "step/tiles/tiling.hpp"

namespace snugnet {

/// For how long a tensor's tiles are stored, on the device or the host. Outside that, they are recomputed.
enum class Storing : uint8_t {
  throughout,
  in_each_pass,     // forward until its last use, and backward from its first
  in_forward_pass,  // each backward sweep has its own
  in_each_sweep,
};

/// One for each of a problem's tensors.
using Storings = std::vector<Storing>;

/// A routine at one size of tile, before it is cut. A sweep that recomputes a tensor holds only a few of its tiles at a
/// time, so a model of whole sweeps can judge a choice of storings thousands of times faster than the cut routine.
class Sweeps {
 public:
  Sweeps(const Step& step, const Routine& routine, Bytes tile_bytes, Costs& costs);

  Bytes tile_bytes() const { return tile_bytes_; }
  const Problem& problem() const { return problem_; }
  const Routine& routine() const { return routine_; }
  const std::vector<int>& recomputable() const { return recomputable_; }
  int64_t tiles_of(int tensor) const { return tile_counts_[tensor]; }
  bool cuts_any() const { return !survey_.tile_counts.empty(); }
  double seconds_of(int task) const { return seconds_[task]; }
  /// Of the inputs and outputs that are on the host.
  Bytes port_bytes() const { return port_bytes_; }

  /// The most that a single piece needs on the device, beside what can never leave it.
  struct Need {
    Bytes bytes = 0;
    int layer = no_layer;
  };
  const Need& need() const { return need_; }

  /// The calls that some storings lead to. A *version* is a tensor from one time that it is computed.
  struct Unrolled {
    struct Run {
      int task;
      bool repeats;
      size_t end_of_uses;
    };
    struct Version {
      int tensor;
      int first_sweep, last_sweep;
      int first_run = -1, last_run = -1;
      int first_tile = -1;  // in a summary, if it outlasts its sweep
    };

    std::vector<Run> runs;
    std::vector<size_t> sweep_ends;
    std::vector<Workload::Use> uses;  // of versions
    std::vector<Version> versions;
  };

  /// Returns a tensor that cannot be recomputed when it is needed, or -1.
  int unroll(const Storings& storings, Unrolled& unrolled) const;

  /// A task for each sweep's turn at each tile, over the tiles that outlast a sweep.
  void summarise(Unrolled& unrolled, Workload& workload) const;

  /// The routine in tiles, in a step that has only its buffers.
  Step write(const Unrolled& unrolled) const;

 private:
  Bytes passing_bytes(const Unrolled& unrolled, size_t first_run, size_t end_run) const;

  Bytes tile_bytes_;
  Step step_;
  Routine routine_;
  Problem problem_;
  std::vector<size_t> ends_;
  TileSurvey survey_;
  std::vector<int> recomputable_;
  std::vector<int64_t> tile_counts_;  // for each tensor
  std::vector<double> seconds_;       // for each task
  Bytes port_bytes_ = 0;
  Need need_;
};

}  // namespace snugnet
