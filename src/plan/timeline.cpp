#include "plan/timeline.hpp"

#include <algorithm>
#include <numeric>

namespace snugnet {
namespace {

/// Brief returns can repeat work without end. No plan that needs more runs than this is worth having.
constexpr size_t most_runs_per_task = 4;

/// Even with time to overlap, offloading was measured to hold the kernels up by this share of its time one way.
constexpr double link_drag = 0.2;

}  // namespace

Timeline::Timeline(const Problem& problem)
    : problem_(problem), current_(problem.tensors.size(), unborn), first_stay_(problem.tensors.size()) {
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
  out_by_.assign(problem_.tensors.size(), -1);
  for (const Transfer& arrival : arrivals_) {
    const int tensor = stays_[arrival.stay].tensor;
    outcome.link_seconds += static_cast<double>(bytes_of(arrival)) / problem_.speeds.link_bytes_per_second;
    if (out_by_[tensor] >= 0) continue;
    out_by_[tensor] = arrival.finish;
    const std::vector<int>& writers = problem_.tensors[tensor].writers;
    departures_.push_back({first_stay_[tensor], writers.empty() ? 1 : writers.back() + 1, arrival.finish});
    outcome.host_bytes += bytes_of(arrival);
  }
  outcome.seconds += link_drag * outcome.link_seconds;
  std::ranges::sort(departures_, {},
                    [](const Transfer& departure) { return std::pair(departure.start, departure.stay); });
  shipments_.clear();
  for (const Transfer& departure : departures_) {
    shipments_.push_back({bytes_of(departure), departure.start, stays_[departure.stay].last + 1, departure.finish});
  }
  outcome.seconds += ship(limit);
  for (size_t index = 0; index < departures_.size(); ++index) {
    out_by_[stays_[departures_[index].stay].tensor] = departures_[index].finish = shipments_[index].finish;
  }

  std::ranges::reverse(bytes_);
  std::ranges::reverse(seconds_);
  std::ranges::reverse(arrivals_);
  shipments_.clear();
  for (const Transfer& arrival : arrivals_) {
    const int gap = count - arrival.finish;
    shipments_.push_back({bytes_of(arrival), gap, gap, count - out_by_[stays_[arrival.stay].tensor]});
  }
  outcome.seconds += ship(limit);
  for (size_t index = 0; index < arrivals_.size(); ++index) arrivals_[index].start = count - shipments_[index].finish;
  std::ranges::reverse(arrivals_);
}

/// Sends the shipments over the link in turn. Each holds its memory until it is done, and the kernels wait for it
/// only at its deadline or when they need the room. Returns the time that they lose.
double Timeline::ship(Bytes limit) {
  const int count = static_cast<int>(slots_.size());
  const size_t total = shipments_.size();
  for (size_t index = total - 1; index > 0; --index) {
    shipments_[index - 1].deadline = std::min(shipments_[index - 1].deadline, shipments_[index].deadline);
  }
  const double hand_over = 2 * problem_.speeds.launch_seconds;
  holds_.assign(count + 1, 0);
  done_.resize(total);
  double clock = 0;
  double link_free = 0;
  double lost = hand_over * static_cast<double>(total);
  Bytes held = 0;
  size_t started = 0;
  size_t finished = 0;
  for (int gap = shipments_.front().ready; finished < total; ++gap) {
    for (; started < total && shipments_[started].ready == gap; ++started) {
      const Shipment& shipment = shipments_[started];
      link_free = std::max(link_free, clock) + hand_over +
                  static_cast<double>(shipment.bytes) / problem_.speeds.link_bytes_per_second;
      done_[started] = link_free;
      holds_[shipment.holds_from] += shipment.bytes;
    }
    held += holds_[gap];
    for (; finished < started; ++finished) {
      Shipment& shipment = shipments_[finished];
      const bool pressed = gap >= shipment.deadline || (held > 0 && bytes_[gap] + held > limit);
      if (!pressed && done_[finished] > clock) break;
      lost += std::max(done_[finished] - clock, 0.0);
      clock = std::max(clock, done_[finished]);
      shipment.finish = std::max(gap, shipment.holds_from);
      (shipment.holds_from <= gap ? held : holds_[shipment.holds_from]) -= shipment.bytes;
    }
    if (gap == count) break;
    bytes_[gap] += held;
    clock += seconds_[gap];
  }
  return lost;
}

}  // namespace snugnet
