#include "plan/tiled/pager.hpp"

#include <algorithm>
#include <numeric>

namespace snugnet {
namespace {

constexpr int no_use = INT32_MAX;

}  // namespace

Bytes least_worth_moving(const Speeds& speeds) {
  return static_cast<Bytes>(speeds.launch_seconds * speeds.link_bytes_per_second);
}

void Pager::evict(int tensor) {
  State& state = states_[tensor];
  if (state.last_write >= 0) {
    state.departure = static_cast<int>(itinerary_.departures.size());
    itinerary_.departures.push_back({state.stay, state.last_write + 1, state.next_use});
  }
  state.stay = state.last_write = -1;
}

void Pager::choose_stays(const Workload& workload, Bytes limit) {
  const auto& [tensors, uses, tasks] = workload;
  const auto uses_of = [&](int time) {
    return std::pair(time > 0 ? workload.tasks[time - 1].end_of_uses : 0, workload.tasks[time].end_of_uses);
  };
  states_.assign(tensors.size(), {no_use});
  next_uses_.resize(uses.size());
  for (int time = static_cast<int>(tasks.size()) - 1; time >= 0; --time) {
    for (auto [use, end] = uses_of(time); use < end; ++use)
      next_uses_[use] = std::exchange(states_[uses[use].tensor].next_use, time);
  }

  const Bytes small = least_worth_moving(speeds_);
  const auto rank_of = [&](int tensor) {  // small ones go last
    return states_[tensor].next_use - (workload.tensors[tensor].bytes < small ? no_use : 0);
  };
  Bytes held = 0;
  const auto admit = [&](int tensor, int time) {
    State& state = states_[tensor];
    state.stay = static_cast<int>(itinerary_.stays.size());
    const bool returns = state.departure >= 0;
    itinerary_.stays.push_back({tensor, returns ? Itinerary::Origin::host : Itinerary::Origin::first_run, time});
    if (returns) itinerary_.arrivals.push_back({state.stay, 0, time, state.departure});
    held += workload.tensors[tensor].bytes;
  };
  for (int tensor = 0; tensor < std::ssize(tensors); ++tensor) {
    if (tensors[tensor].lifetime == Lifetime::input) admit(tensor, 0);
  }

  candidates_.clear();
  for (int time = 0; time < std::ssize(tasks); ++time) {
    itinerary_.slots.push_back({time, time});
    for (auto [use, end] = uses_of(time); use < end; ++use) {
      if (states_[uses[use].tensor].stay < 0) admit(uses[use].tensor, time);
    }
    while (held + tasks[time].workspace > limit && !candidates_.empty()) {
      std::ranges::pop_heap(candidates_);
      const auto [rank, tensor] = candidates_.back();
      candidates_.pop_back();
      if (states_[tensor].stay < 0 || rank != rank_of(tensor) || states_[tensor].next_use == time) continue;
      evict(tensor);
      held -= tensors[tensor].bytes;
    }
    for (auto [use, end] = uses_of(time); use < end; ++use) {
      const auto [tensor, writes] = uses[use];
      const auto [bytes, lifetime] = tensors[tensor];
      State& state = states_[tensor];
      itinerary_.stays[state.stay].last = lifetime == Lifetime::output ? static_cast<int>(tasks.size()) - 1 : time;
      state.next_use = next_uses_[use];
      if (writes) state.last_write = time;
      if (state.next_use == no_use && lifetime != Lifetime::output) {
        held -= bytes;
        state.stay = -1;
      } else if (lifetime == Lifetime::local && state.next_use > time + 1) {
        candidates_.emplace_back(rank_of(tensor), tensor);
        std::ranges::push_heap(candidates_);
      }
    }
  }
}

/// Returns the time that the kernels lose.
double Pager::time_transfers(const Workload& workload, Bytes limit, Bytes slack) {
  auto& [slots, stays, departures, arrivals] = itinerary_;
  const int count = static_cast<int>(slots.size());
  const auto bytes_of = [&](const Itinerary::Transfer& own) {
    return workload.tensors[itinerary_.stays[own.stay].tensor].bytes;
  };
  std::vector<Link::Shipment>& shipments = link_.shipments;

  // A tensor leaves as soon as it is complete.
  order_.resize(departures.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [&](int index) { return itinerary_.departures[index].start; });
  shipments.clear();
  for (const int index : order_) {
    const Itinerary::Transfer& departure = departures[index];
    shipments.push_back({bytes_of(departure), departure.start, stays[departure.stay].last + 1, departure.finish});
  }
  double lost = link_.ship(bytes_, seconds_, limit - slack / 2);
  for (size_t turn = 0; turn < shipments.size(); ++turn) {
    departures[order_[turn]].finish = shipments[turn].finish;
    seconds_[shipments[turn].finish - 1] += shipments[turn].wait;  // the other direction works meanwhile
  }

  std::ranges::reverse(bytes_);
  std::ranges::reverse(seconds_);
  shipments.clear();
  Bytes moved = 0;
  for (const Itinerary::Transfer& arrival : arrivals) {
    const int gap = count - arrival.finish;
    shipments.push_back({bytes_of(arrival), gap, gap, count - departures[arrival.departure].finish});
    moved += bytes_of(arrival);
  }
  std::ranges::reverse(shipments);
  lost += link_.ship(bytes_, seconds_, limit);
  for (size_t index = 0; index < arrivals.size(); ++index)
    arrivals[index].start = count - shipments[arrivals.size() - 1 - index].finish;
  return lost + Link::drag * link_seconds(moved, speeds_);
}

Bytes Pager::host_peak(const Workload& workload) {
  std::vector<int>& last_needed = next_uses_;
  last_needed.resize(itinerary_.departures.size());
  for (const Itinerary::Transfer& arrival : itinerary_.arrivals) last_needed[arrival.departure] = arrival.finish;
  bytes_.assign(itinerary_.slots.size() + 1, 0);
  for (size_t index = 0; index < last_needed.size(); ++index) {
    const Itinerary::Transfer& departure = itinerary_.departures[index];
    const Bytes bytes = workload.tensors[itinerary_.stays[departure.stay].tensor].bytes;
    bytes_[departure.start] += bytes;
    bytes_[last_needed[index] + 1] -= bytes;
  }
  std::partial_sum(bytes_.begin(), bytes_.end(), bytes_.begin());
  return std::ranges::max(bytes_);
}

Pager::Outcome Pager::play(const Workload& workload, Bytes limit, Bytes slack) {
  slack = std::min(slack, limit / 4);
  itinerary_.slots.clear();
  itinerary_.stays.clear();
  itinerary_.departures.clear();
  itinerary_.arrivals.clear();
  choose_stays(workload, limit - slack);

  const size_t count = workload.tasks.size();
  bytes_.assign(count + 1, 0);
  for (const Itinerary::Stay& stay : itinerary_.stays) {
    bytes_[stay.first] += workload.tensors[stay.tensor].bytes;
    bytes_[stay.last + 1] -= workload.tensors[stay.tensor].bytes;
  }
  bytes_.pop_back();
  std::partial_sum(bytes_.begin(), bytes_.end(), bytes_.begin());
  seconds_.resize(count);
  Outcome outcome;
  for (size_t time = 0; time < count; ++time) {
    outcome.peak = std::max(outcome.peak, bytes_[time] += workload.tasks[time].workspace);
    outcome.seconds += seconds_[time] = workload.tasks[time].seconds;
    if (bytes_[time] > limit) outcome.seconds += 2 * link_seconds(bytes_[time] - limit, speeds_);  // as if it spilled
  }
  if (itinerary_.departures.empty()) return outcome;
  outcome.seconds += time_transfers(workload, limit, slack);
  outcome.host_bytes = host_peak(workload);
  return outcome;
}

}  // namespace snugnet
