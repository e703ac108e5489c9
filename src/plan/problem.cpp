#include "plan/problem.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace snugnet {
namespace {

using Way = Problem::Way;

/// Less workspace than this is not worth a slower way.
constexpr Bytes small_workspace = 64 * kibibyte;

/// The fastest engine whose workspace is in proportion to the kernel's own tensors, and those after it.
std::vector<Engine> modest_engines(const Kernel& kernel, Costs& costs) {
  Bytes allowance = 16 * mebibyte;
  for_each_operand(kernel, [&](const View& view, Access) { allowance += view.extent(); });
  std::vector<Engine> engines = costs.engines(kernel);
  ensure(!engines.empty(), "every kernel has an engine");
  while (engines.size() > 1 && engines.front().workspace > allowance) engines.erase(engines.begin());
  return engines;
}

/// 1, unless the whole is left to the fallback while slices of it are not.
int64_t fewest_slices(const Kernel& whole, const Slicing& slicing, Costs& costs) {
  if (!costs.engines(whole).front().fallback) return 1;
  for (int64_t slices = 2; slices <= slicing.images; ++slices) {
    if (const auto part = slice_of(whole, 0, slices); part && !costs.engines(*part).front().fallback) return slices;
  }
  return 1;
}

Way way_of(const Engine& engine, const Kernel& part, int64_t slices, const Speeds& speeds) {
  constexpr double fallback_slowdown = 100;
  const double repeats = slices > 1 ? 1.1 * static_cast<double>(slices) : 1;
  return {engine.id, slices, engine.workspace,
          repeats * estimate_seconds(part, speeds) * (engine.fallback ? fallback_slowdown : 1)};
}

/// Slicing helps where the workspace grows with the mini-batch.
void add_sliced_ways(const Kernel& whole, const Slicing& slicing, Costs& costs, const Speeds& speeds,
                     std::vector<Way>& ways) {
  const Bytes worth_slicing = std::max(small_workspace, slicing.sliced_bytes / 2);
  if (slicing.whole_bytes > worth_slicing) return;  // the workspace is then for those
  Bytes workspace = ways.front().workspace;
  for (int64_t slices = ways.front().slices + 1; slices <= slicing.images && workspace > worth_slicing; ++slices) {
    const auto part = slice_of(whole, 0, slices);
    if (!part) continue;
    const Engine engine = modest_engines(*part, costs).front();
    if (engine.workspace >= workspace || engine.fallback) return;
    workspace = engine.workspace;
    ways.push_back(way_of(engine, *part, slices, speeds));
  }
}

std::vector<Way> ways_to_run(const Kernel& kernel, Costs& costs, const Speeds& speeds, bool same_sums) {
  const std::optional<Slicing> slicing = slicing_of(kernel);
  const int64_t slices = slicing ? fewest_slices(kernel, *slicing, costs) : 1;
  const Kernel part = *slice_of(kernel, 0, slices);
  std::vector<Way> all;
  double slowdown = 1;
  for (const Engine& engine : modest_engines(part, costs)) {
    all.emplace_back(way_of(engine, part, slices, speeds)).seconds *= slowdown;
    if (same_sums) return all;
    slowdown *= 2;  // a guess: backends rank their engines, but do not time them
  }
  if (slicing) add_sliced_ways(kernel, *slicing, costs, speeds, all);

  std::stable_sort(all.begin() + 1, all.end(), [](const Way& a, const Way& b) { return a.seconds < b.seconds; });
  std::vector<Way> useful;
  for (const Way& way : all) {
    if (useful.empty() || way.workspace < useful.back().workspace) useful.push_back(way);
  }
  return useful;
}

void add_once(std::vector<int>& values, int value) {
  if (std::ranges::find(values, value) == values.end()) values.push_back(value);
}

/// Finds when each task's sources are next overwritten, by walking from the last task to the first.
void find_expiry(const Routine& routine, std::vector<Problem::Task>& tasks) {
  std::map<BufferId, std::vector<std::pair<View, int>>> later_writes;
  for (int time = static_cast<int>(tasks.size()) - 1; time >= 0; --time) {
    const Kernel& kernel = routine.calls[time].kernel;
    BufferId own = BufferId::none;
    for_each_operand(kernel, [&](const View& view, Access access) {
      if (access != Access::read && own == BufferId::none) own = view.buffer;
    });
    int& until = tasks[time].sources_last_until;
    until = INT32_MAX;
    for_each_operand(kernel, [&](const View& view, Access access) {
      if (access != Access::read || view.buffer == own) return;
      for (const auto& [written, when] : later_writes[view.buffer]) {
        if (written.overlaps(view)) until = std::min(until, when);
      }
    });
    for_each_operand(kernel, [&](const View& view, Access access) {
      if (access != Access::read) later_writes[view.buffer].emplace_back(view, time);
    });
  }
}

std::vector<Fate> options_of(const Problem& problem, int index) {
  const Problem::Tensor& tensor = problem.tensors[index];
  const bool can_recompute = !tensor.writers.empty() && std::ranges::all_of(tensor.writers, [&](int writer) {
    return problem.tasks[writer].result == index;
  });
  std::vector<Fate> options = {Fate::keep};
  if (can_recompute) options.insert(options.end(), {Fate::recompute, Fate::recompute_briefly});
  if (problem.speeds.link_bytes_per_second > 0) options.insert(options.end(), {Fate::offload, Fate::offload_briefly});
  // What the backward pass never reads is gone unless a recomputation asks for it.
  if (can_recompute && !tensor.used_backward) std::swap(options[0], options[1]);
  return options;
}

/// A search plays the whole routine for each move that it weighs. So the longer that is, the fewer moves there may be.
std::vector<Problem::Cohort> cohorts_of(const Problem& problem) {
  const int64_t most = std::max<int64_t>(4'000'000 / std::ssize(problem.tasks), 64);
  const int64_t size = (std::ssize(problem.movable) + most - 1) / most;
  std::vector<Problem::Cohort> cohorts;
  std::map<std::tuple<std::vector<Fate>, bool, int>, size_t> filling;
  for (const int index : problem.movable) {
    const Problem::Tensor& tensor = problem.tensors[index];
    const int price = std::ilogb(problem.recompute_seconds(tensor) / static_cast<double>(tensor.bytes));
    const auto [alike, is_new] = filling.try_emplace({tensor.options, tensor.used_backward, price}, cohorts.size());
    if (is_new || std::ssize(cohorts[alike->second].tensors) == size) {
      alike->second = cohorts.size();
      cohorts.emplace_back();
    }
    cohorts[alike->second].tensors.push_back(index);
    cohorts[alike->second].bytes += tensor.bytes;
  }
  return cohorts;
}

}  // namespace

Problem::Problem(const Step& step, const Routine& routine, Costs& costs, bool same_sums)
    : tasks(routine.calls.size()),
      forward_tasks(static_cast<int>(routine.forward_calls)),
      speeds(costs.speeds(step.target.precision)) {
  std::map<BufferId, int> indices;
  std::map<int, int> last_forward_use;
  for (int time = 0; time < std::ssize(tasks); ++time) {
    const Kernel& kernel = routine.calls[time].kernel;
    Task& task = tasks[time];
    task.ways = ways_to_run(kernel, costs, speeds, same_sums);
    for (Way& way : task.ways) way.workspace = round_up(way.workspace, step.target.alignment);

    for_each_operand(kernel, [&](const View& view, Access access) {
      const Buffer& buffer = step.buffers[index_of(view.buffer)];
      if (buffer.lifetime == Lifetime::run || buffer.space == Space::host) return;
      const auto [found, is_new] = indices.try_emplace(view.buffer, static_cast<int>(tensors.size()));
      if (is_new)
        tensors.push_back(
            {view.buffer, round_up(buffer.bytes, step.target.alignment), buffer.lifetime, {}, false, {Fate::keep}});
      const int index = found->second;
      add_once(task.tensors, index);
      if (access != Access::read) add_once(task.written, index);
      if (time >= forward_tasks) {
        tensors[index].used_backward = true;
        return;
      }
      last_forward_use[index] = time;
      if (access != Access::read) add_once(tensors[index].writers, time);
    });

    const std::optional<Kernel> again = time < forward_tasks ? replay_of(kernel) : std::nullopt;
    if (!again) continue;
    for_each_operand(*again, [&](const View& view, Access access) {
      const auto found = indices.find(view.buffer);
      if (found == indices.end()) return;
      if (access == Access::write) task.result = found->second;
      add_once(task.sources, found->second);
    });
    std::erase(task.sources, task.result);
  }
  if (forward_tasks > 0) find_expiry(routine, tasks);

  Bytes largest = 0;
  for (const Tensor& tensor : tensors) largest = std::max(largest, tensor.bytes);
  for (const auto& [index, time] : last_forward_use) {
    Tensor& tensor = tensors[index];
    if (tensor.lifetime == Lifetime::output || step.buffers[index_of(tensor.buffer)].role == Role::workspace) continue;
    if (tensor.bytes < largest / 256) continue;  // too small to be worth a look
    tensor.options = options_of(*this, index);
    if (tensor.options.size() == 1) continue;
    movable.push_back(index);
    tasks[time].resting.push_back(index);
  }
  if (!movable.empty()) cohorts = cohorts_of(*this);
}

double Problem::recompute_seconds(const Tensor& tensor) const {
  double seconds = 0;
  for (const int writer : tensor.writers) seconds += tasks[writer].ways.front().seconds;
  return seconds;
}

Fates Problem::fastest_fates() const {
  Fates fates;
  for (const Tensor& tensor : tensors) fates.push_back(tensor.options.front());
  return fates;
}

}  // namespace snugnet
