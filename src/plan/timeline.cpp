#include "plan/timeline.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace snugnet {
namespace {

/// Brief returns can repeat work without end. No plan that needs more runs than this is worth having.
constexpr size_t most_runs_per_task = 4;

}  // namespace

Timeline::Timeline(const Problem& problem)
    : problem_(problem),
      current_(problem.tensors.size(), unborn),
      first_stay_(problem.tensors.size()),
      link_(problem.speeds) {
  for (int time = 0; time < problem_.forward_tasks; ++time) run_first(time);
  after_forward_ = {slots_, stays_, current_};
}

Outcome Timeline::play(const Fates& fates, Bytes limit) {
  Outcome outcome = measure(fates, limit);
  if (outcome.possible()) spend_room(limit, outcome);
  return outcome;
}

Outcome Timeline::preview(const Fates& fates, Bytes limit) {
  Outcome outcome = measure(fates, limit);
  if (outcome.possible()) spend_room(std::max(limit, outcome.peak), outcome);
  return outcome;
}

Outcome Timeline::play_if_within(const Fates& fates, Bytes limit) {
  Outcome outcome = measure(fates, limit);
  if (outcome.possible() && outcome.excess == 0) spend_room(limit, outcome);
  return outcome;
}

inline void Timeline::touch(int tensor) {
  if (current_[tensor] == unborn) {
    current_[tensor] = first_stay_[tensor] = static_cast<int>(stays_.size());
    stays_.push_back({tensor, Origin::first_run, problem_.tensors[tensor].lifetime == Lifetime::input ? 0 : -1});
  }
  Stay& stay = stays_[current_[tensor]];
  stay.last = static_cast<int>(slots_.size());
  if (stay.first < 0) stay.first = stay.last;
}

inline void Timeline::run_first(int time) {
  for (const int tensor : problem_.tasks[time].tensors) touch(tensor);
  slots_.push_back({time, time});
}

int Timeline::lay_out(const Fates& fates) {
  slots_ = after_forward_.slots;
  stays_ = after_forward_.stays;
  current_ = after_forward_.current;
  for (const int tensor : problem_.movable) {
    if (fates[tensor] != Fate::keep) current_[tensor] = absent;
  }
  for (int time = problem_.forward_tasks; time < std::ssize(problem_.tasks); ++time) {
    if (std::ranges::any_of(problem_.tasks[time].tensors, [&](int tensor) { return current_[tensor] == absent; })) {
      if (const int obstacle = bring_back(time, fates); obstacle >= 0) return obstacle;
    }
    run_first(time);
  }
  return -1;
}

/// Gathers every task that must run again, and runs them in their first order, which untangles any dependencies.
int Timeline::bring_back(int time, const Fates& fates) {
  const auto need = [&](int tensor) {
    if (current_[tensor] != absent) return;
    current_[tensor] = static_cast<int>(stays_.size());
    stays_.push_back({tensor, offloads(fates[tensor]) ? Origin::host : Origin::second_run});
    returned_.push_back(tensor);
  };
  returned_.clear();
  repeats_.clear();
  const std::vector<int>& wanted = problem_.tasks[time].tensors;
  for (const int tensor : wanted) need(tensor);
  const size_t wanted_count = returned_.size();
  for (size_t next = 0; next < returned_.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows
    const int tensor = returned_[next];
    if (offloads(fates[tensor])) continue;
    for (const int writer : problem_.tensors[tensor].writers) {
      if (time > problem_.tasks[writer].sources_last_until) return tensor;
      repeats_.push_back(writer);
      for (const int source : problem_.tasks[writer].sources) need(source);
    }
  }
  if (slots_.size() + repeats_.size() > most_runs_per_task * problem_.tasks.size()) return returned_.front();

  std::ranges::sort(repeats_);
  for (const int repeat : repeats_) {
    for (const int source : problem_.tasks[repeat].sources) touch(source);
    touch(problem_.tasks[repeat].result);
    slots_.push_back({repeat, time});
  }
  for (size_t helper = wanted_count; helper < returned_.size(); ++helper) {
    if (is_brief(fates[returned_[helper]])) current_[returned_[helper]] = absent;
  }
  return -1;
}

Outcome Timeline::measure(const Fates& fates, Bytes limit) {
  Outcome outcome = {lay_out(fates)};
  if (!outcome.possible()) return outcome;
  const int count = static_cast<int>(slots_.size());
  bytes_.assign(count + 1, 0);
  for (const Stay& stay : stays_) {
    const Problem::Tensor& tensor = problem_.tensors[stay.tensor];
    bytes_[stay.first] += tensor.bytes;
    bytes_[tensor.lifetime == Lifetime::output ? count : stay.last + 1] -= tensor.bytes;
  }
  bytes_.pop_back();
  std::partial_sum(bytes_.begin(), bytes_.end(), bytes_.begin());

  Bytes task_peak = 0;
  for (int index = 0; index < count; ++index) {
    const Slot& slot = slots_[index];
    task_peak = std::max(task_peak, bytes_[index] + problem_.tasks[slot.task].ways.back().workspace);
    if (slot.task != slot.serves) continue;
    if (task_peak > outcome.peak) fullest_task_ = slot.task;
    outcome.peak = std::max(outcome.peak, task_peak);
    outcome.excess += static_cast<double>(std::max<Bytes>(task_peak - limit, 0));
    task_peak = 0;
  }
  return outcome;
}

void Timeline::spend_room(Bytes limit, Outcome& outcome) {
  const int count = static_cast<int>(slots_.size());
  seconds_.resize(count);
  for (int index = 0; index < count; ++index) {
    Slot& slot = slots_[index];
    const std::vector<Problem::Way>& ways = problem_.tasks[slot.task].ways;
    while (slot.way + 1 < std::ssize(ways) && bytes_[index] + ways[slot.way].workspace > limit) ++slot.way;
    bytes_[index] += ways[slot.way].workspace;
    outcome.seconds += seconds_[index] = ways[slot.way].seconds;
  }
  add_transfers(limit, outcome);
}

void Timeline::add_transfers(Bytes limit, Outcome& outcome) {
  const int count = static_cast<int>(slots_.size());
  const auto bytes_of = [&](const Transfer& transfer) { return problem_.tensors[stays_[transfer.stay].tensor].bytes; };
  departures_.clear();
  arrivals_.clear();
  for (int index = 0; index < std::ssize(stays_); ++index) {
    if (stays_[index].origin == Origin::host) arrivals_.push_back({index, 0, stays_[index].first});
  }
  if (arrivals_.empty()) return;
  std::ranges::sort(arrivals_, {}, [](const Transfer& arrival) { return std::pair(arrival.finish, arrival.stay); });

  // A tensor leaves as soon as it is complete, and must be out before its first return.
  departure_of_.assign(problem_.tensors.size(), -1);
  for (const Transfer& arrival : arrivals_) {
    const int tensor = stays_[arrival.stay].tensor;
    outcome.link_seconds += link_seconds(bytes_of(arrival), problem_.speeds);
    if (std::exchange(departure_of_[tensor], 0) >= 0) continue;
    const std::vector<int>& writers = problem_.tensors[tensor].writers;
    departures_.push_back({first_stay_[tensor], writers.empty() ? 1 : writers.back() + 1, arrival.finish});
    outcome.host_bytes += bytes_of(arrival);
  }
  outcome.seconds += Link::drag * outcome.link_seconds;
  std::ranges::sort(departures_, {},
                    [](const Transfer& departure) { return std::pair(departure.start, departure.stay); });
  link_.shipments.clear();
  for (const Transfer& departure : departures_) {
    link_.shipments.push_back(
        {bytes_of(departure), departure.start, stays_[departure.stay].last + 1, departure.finish});
  }
  outcome.seconds += link_.ship(bytes_, seconds_, limit);
  for (size_t index = 0; index < departures_.size(); ++index) {
    departure_of_[stays_[departures_[index].stay].tensor] = static_cast<int>(index);
    departures_[index].finish = link_.shipments[index].finish;
  }

  std::ranges::reverse(bytes_);
  std::ranges::reverse(seconds_);
  std::ranges::reverse(arrivals_);
  link_.shipments.clear();
  for (Transfer& arrival : arrivals_) {
    const int gap = count - arrival.finish;
    arrival.departure = departure_of_[stays_[arrival.stay].tensor];
    link_.shipments.push_back({bytes_of(arrival), gap, gap, count - departures_[arrival.departure].finish});
  }
  outcome.seconds += link_.ship(bytes_, seconds_, limit);
  for (size_t index = 0; index < arrivals_.size(); ++index)
    arrivals_[index].start = count - link_.shipments[index].finish;
  std::ranges::reverse(arrivals_);
}

}  // namespace snugnet
