#include "plan/tiled/sweeps.hpp"

#include <algorithm>

#include "plan/assembly.hpp"
#include "plan/liveness.hpp"

namespace snugnet {
namespace {

using Unrolled = Sweeps::Unrolled;

/// Each sweep may repeat much of the forward pass. No plan that needs more runs than this is worth having.
constexpr size_t most_runs_per_call = 10;

class Unroller {
 public:
  Unroller(const Problem& problem, const Storings& storings, Unrolled& unrolled)
      : problem_(problem),
        storings_(storings),
        out_(unrolled),
        current_(problem.tensors.size(), absent),
        is_gradient_(problem.tensors.size()) {
    out_.runs.clear();
    out_.sweep_ends.clear();
    out_.uses.clear();
    out_.versions.clear();
  }

  /// Returns an obstacle, or -1.
  int add_sweep(int first, int end) {
    const size_t first_use = out_.uses.size();
    for (int time = first; time < end; ++time) {
      if (can_wait(time)) continue;
      if (const int obstacle = bring_back(time); obstacle >= 0) return obstacle;
      const Problem::Task& task = problem_.tasks[time];
      for (const int tensor : task.tensors) use(tensor, std::ranges::count(task.written, tensor) > 0);
      out_.runs.push_back({time, false, out_.uses.size()});
      if (time < problem_.forward_tasks) continue;
      for (const int tensor : task.written) is_gradient_[tensor] = true;
    }
    out_.sweep_ends.push_back(out_.runs.size());

    const Storing dropped = end > problem_.forward_tasks ? Storing::in_forward_pass : Storing::in_each_sweep;
    for (const Workload::Use& own : std::span(out_.uses).subspan(first_use))
      drop(out_.versions[own.tensor].tensor, dropped);
    for (int tensor = 0; end == problem_.forward_tasks && tensor < std::ssize(current_); ++tensor)
      drop(tensor, Storing::in_each_pass);
    return -1;
  }

 private:
  static constexpr int absent = -1;

  void drop(int tensor, Storing from) {
    if (storings_[tensor] >= from && !is_gradient_[tensor]) current_[tensor] = absent;
  }

  /// A tensor that no sweep stores is computed only where one reads it.
  bool can_wait(int time) const {
    const Problem::Task& task = problem_.tasks[time];
    return task.result >= 0 && task.written.size() == 1 && storings_[task.result] == Storing::in_each_sweep &&
           current_[task.result] == absent;
  }

  int version_of(int tensor) {
    if (current_[tensor] == absent) {
      current_[tensor] = static_cast<int>(out_.versions.size());
      out_.versions.push_back({tensor, static_cast<int>(out_.sweep_ends.size())});
    }
    return current_[tensor];
  }

  void use(int tensor, bool writes) {
    Unrolled::Version& version = out_.versions[version_of(tensor)];
    version.last_sweep = static_cast<int>(out_.sweep_ends.size());
    if (version.first_run < 0) version.first_run = static_cast<int>(out_.runs.size());
    version.last_run = static_cast<int>(out_.runs.size());
    out_.uses.push_back({current_[tensor], writes});
  }

  /// Gathers every task that must run again, and runs them in their first order, which untangles any dependencies.
  int bring_back(int time) {
    missing_.clear();
    repeats_.clear();
    const auto need = [&](int tensor) {
      if (current_[tensor] != absent || storings_[tensor] == Storing::throughout) return;
      version_of(tensor);
      missing_.push_back(tensor);
    };
    for (const int tensor : problem_.tasks[time].tensors) need(tensor);
    for (size_t next = 0; next < missing_.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows
      for (const int writer : problem_.tensors[missing_[next]].writers) {
        if (writer >= time) break;
        if (time > problem_.tasks[writer].sources_last_until) return missing_[next];
        repeats_.push_back(writer);
        for (const int source : problem_.tasks[writer].sources) need(source);
      }
    }
    if (!missing_.empty() && out_.runs.size() + repeats_.size() > most_runs_per_call * problem_.tasks.size())
      return missing_.front();
    std::ranges::sort(repeats_);
    for (const int repeat : repeats_) {
      for (const int source : problem_.tasks[repeat].sources) use(source, false);
      use(problem_.tasks[repeat].result, true);
      out_.runs.push_back({repeat, true, out_.uses.size()});
    }
    return -1;
  }

  const Problem& problem_;
  const Storings& storings_;
  Unrolled& out_;
  std::vector<int> current_;       // each tensor's version
  std::vector<bool> is_gradient_;  // the backward pass has written it
  std::vector<int> missing_, repeats_;
};

std::span<const Workload::Use> uses_of(const Unrolled& unrolled, size_t first_run, size_t end_run) {
  const auto end_of = [&](size_t runs) { return runs > 0 ? unrolled.runs[runs - 1].end_of_uses : 0; };
  return std::span(unrolled.uses).subspan(end_of(first_run), end_of(end_run) - end_of(first_run));
}

}  // namespace

Sweeps::Sweeps(const Step& step, const Routine& routine, Bytes tile_bytes, Costs& costs)
    : tile_bytes_(tile_bytes),
      step_{step.target, step.buffers},
      routine_(with_ports_on_host(step_, routine, tile_bytes)),
      problem_(step_, routine_, costs, false),
      ends_(sweep_ends(routine_)),
      survey_(step_, routine_, tile_bytes) {
  for (const int tensor : problem_.movable) {
    if (std::ranges::any_of(problem_.tensors[tensor].options, recomputes)) recomputable_.push_back(tensor);
  }
  for (const Lifespan& port : Liveness(step_, routine_, Space::host).lifespans) port_bytes_ += port.bytes;
  Bytes fixed = 0;
  for (const Problem::Tensor& tensor : problem_.tensors) {
    const auto found = survey_.tile_counts.find(tensor.buffer);
    tile_counts_.push_back(found != survey_.tile_counts.end() ? found->second : 1);
    fixed += tensor.lifetime != Lifetime::local ? tensor.bytes : 0;
  }
  for (size_t task = 0; task < routine_.calls.size(); ++task) {
    const TileSurvey::OfCall& own = survey_.calls[task];
    double seconds = 0;
    for (const Kernel& kernel : own.largest) seconds += estimate_seconds(kernel, problem_.speeds);
    seconds_.push_back(static_cast<double>(own.pieces) * seconds +
                       seconds_reaching(step_.buffers, routine_.calls[task], problem_.speeds));
    // No piece is priced yet, since that loads code. It is taken to need the whole call's workspace, or a modest one.
    const Bytes workspace = std::min(problem_.tasks[task].ways.back().workspace, own.operand_bytes + 16 * mebibyte);
    // Placement leaves gaps among so few buffers, and a piece at an image's edge has only half of its halo.
    const Bytes bytes = fixed + 2 * (own.operand_bytes + workspace);
    if (bytes > need_.bytes) need_ = {bytes, routine_.calls[task].layer};
  }
}

int Sweeps::unroll(const Storings& storings, Unrolled& unrolled) const {
  Unroller unroller(problem_, storings, unrolled);
  size_t first = 0;
  for (const size_t end : ends_) {
    const int obstacle = unroller.add_sweep(static_cast<int>(std::exchange(first, end)), static_cast<int>(end));
    if (obstacle >= 0) return obstacle;
  }
  return -1;
}

/// Of the tensors that live within a sweep, a tile each, and more where they wait for a halo.
Bytes Sweeps::passing_bytes(const Unrolled& unrolled, size_t first_run, size_t end_run) const {
  Bytes live = 0;
  Bytes peak = 0;
  Bytes waiting = 0;
  for (size_t run = first_run; run < end_run; ++run) {
    Bytes ending = 0;
    for (const Workload::Use& use : uses_of(unrolled, run, run + 1)) {
      const Unrolled::Version& version = unrolled.versions[use.tensor];
      if (version.first_sweep != version.last_sweep || version.first_tile >= 0) continue;
      const Bytes bytes = problem_.tensors[version.tensor].bytes / tile_counts_[version.tensor];
      live += version.first_run == static_cast<int>(run) ? bytes : 0;
      ending += version.last_run == static_cast<int>(run) ? bytes : 0;
    }
    const int task = unrolled.runs[run].task;
    peak = std::max(peak, live + problem_.tasks[task].ways.back().workspace + survey_.calls[task].copied_bytes);
    waiting += survey_.calls[task].halo_bytes;
    live -= ending;
  }
  return peak + waiting;
}

void Sweeps::summarise(Unrolled& unrolled, Workload& workload) const {
  workload.tensors.clear();
  workload.uses.clear();
  workload.tasks.clear();
  const Bytes small = least_worth_moving(problem_.speeds);
  for (Unrolled::Version& version : unrolled.versions) {
    const Problem::Tensor& tensor = problem_.tensors[version.tensor];
    const bool outlasts = version.first_sweep != version.last_sweep || tensor.lifetime != Lifetime::local;
    if (!outlasts || tensor.bytes < small) continue;
    version.first_tile = static_cast<int>(workload.tensors.size());
    const int64_t tiles = tile_counts_[version.tensor];
    workload.tensors.insert(workload.tensors.end(), tiles, {tensor.bytes / tiles, tensor.lifetime});
  }

  std::vector<Workload::Use> stored;
  size_t first_run = 0;
  for (const size_t end_run : unrolled.sweep_ends) {
    int64_t turns = 1;
    double seconds = 0;
    for (const Unrolled::Run& run : std::span(unrolled.runs).subspan(first_run, end_run - first_run)) {
      turns = std::max(turns, survey_.calls[run.task].pieces);
      seconds += seconds_[run.task];
    }
    stored.clear();
    for (const Workload::Use& use : uses_of(unrolled, first_run, end_run)) {
      if (unrolled.versions[use.tensor].first_tile < 0) continue;
      const auto known = std::ranges::find(stored, use.tensor, &Workload::Use::tensor);
      (known != stored.end() ? *known : stored.emplace_back(use)).writes |= use.writes;
    }
    const Bytes passing = passing_bytes(unrolled, std::exchange(first_run, end_run), end_run);
    for (int64_t turn = 0; turn < turns; ++turn) {
      for (const auto& [number, writes] : stored) {
        const Unrolled::Version& version = unrolled.versions[number];
        const int64_t tiles = tile_counts_[version.tensor];
        for (int64_t tile = turn * tiles / turns; tile * turns < (turn + 1) * tiles; ++tile)
          workload.uses.push_back({version.first_tile + static_cast<int>(tile), writes});
      }
      workload.tasks.push_back({workload.uses.size(), seconds / static_cast<double>(turns), passing});
    }
  }
}

Step Sweeps::write(const Unrolled& unrolled) const {
  Step step = step_;
  std::vector<BufferId> homes;  // of the versions
  std::vector<bool> has_version(problem_.tensors.size());
  for (const Unrolled::Version& version : unrolled.versions) {
    const BufferId original = problem_.tensors[version.tensor].buffer;
    homes.push_back(has_version[version.tensor] ? static_cast<BufferId>(step.buffers.size()) : original);
    if (has_version[version.tensor]) step.buffers.push_back(step_.buffers[index_of(original)]);
    has_version[version.tensor] = true;
  }

  Routine routine = {routine_.name};
  for (size_t run = 0; run < unrolled.runs.size(); ++run) {
    Call& call = routine.calls.emplace_back(routine_.calls[unrolled.runs[run].task]);
    if (unrolled.runs[run].repeats) call.kernel = *replay_of(call.kernel);
    for_each_operand(call.kernel, [&](View& view, Access) {
      for (const Workload::Use& use : uses_of(unrolled, run, run + 1)) {
        if (view.buffer == problem_.tensors[unrolled.versions[use.tensor].tensor].buffer) {
          view.buffer = homes[use.tensor];
          break;
        }
      }
    });
  }
  const auto last_forward = std::ranges::find(ends_, routine_.forward_calls);
  if (last_forward != ends_.end()) routine.forward_calls = unrolled.sweep_ends[last_forward - ends_.begin()];
  step.routines.push_back(in_tiles(step, routine, unrolled.sweep_ends, tile_bytes_));
  return step;
}

}  // namespace snugnet
