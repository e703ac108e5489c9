#include "plan/rewrite.hpp"

#include <map>

namespace snugnet {
namespace {

class Rewriter {
 public:
  Rewriter(const Routine& routine, const Problem& problem, const Itinerary& itinerary, Step& step)
      : source_(routine), problem_(problem), itinerary_(itinerary), step_(step), gaps_(itinerary.slots.size() + 1) {
    for (const Itinerary::Stay& stay : itinerary.stays) {
      const BufferId original = problem.tensors[stay.tensor].buffer;
      const bool returns = stay.origin != Itinerary::Origin::first_run;
      stays_.push_back(returns ? twin_of(original, Space::device) : whole(original));
      if (returns) gaps_[stay.first].renames.emplace_back(original, stays_.back().buffer);
    }
    // In a gap, departures come first: they free the room, and a tensor must be out before it can return.
    std::vector<View> on_host;
    for (const Itinerary::Transfer& departure : itinerary.departures) {
      const View& from = stays_[departure.stay];
      const View& to = on_host.emplace_back(twin_of(from.buffer, Space::host));
      add_transfer(departure, from, to, true);
    }
    for (const Itinerary::Transfer& arrival : itinerary.arrivals) {
      add_transfer(arrival, on_host[arrival.departure], stays_[arrival.stay], false);
    }
  }

  Routine write() {
    size_t forward_calls = 0;
    for (size_t index = 0; index < gaps_.size(); ++index) {
      calls_.insert(calls_.end(), gaps_[index].transfers.begin(), gaps_[index].transfers.end());
      for (const auto& [original, twin] : gaps_[index].renames) names_[original] = twin;
      if (index < itinerary_.slots.size()) add_slot(itinerary_.slots[index]);
      if (index + 1 == source_.forward_calls) forward_calls = calls_.size();
    }
    return {source_.name, std::move(calls_), forward_calls};
  }

 private:
  struct Gap {
    std::vector<Call> transfers;
    std::vector<std::pair<BufferId, BufferId>> renames;
  };

  View whole(BufferId buffer) const {
    const Bytes bytes = step_.buffers[index_of(buffer)].bytes;
    return {buffer, 0, DataType::uint8, 1, {bytes, 1, 1}, bytes};
  }

  View twin_of(BufferId original, Space space) {
    const Buffer model = step_.buffers[index_of(original)];
    return step_.add_vector({model.role, Lifetime::local, 0, model.layer, space}, DataType::uint8, model.bytes);
  }

  void add_transfer(const Itinerary::Transfer& when, const View& from, const View& to, bool to_host) {
    const Kernel copy = transfer(from, to, to_host);
    const int layer = step_.buffers[index_of(to.buffer)].layer;
    gaps_[when.start].transfers.push_back({.kernel = copy, .layer = layer, .timing = Timing::start});
    gaps_[when.finish].transfers.push_back({.kernel = copy, .layer = layer, .timing = Timing::finish});
  }

  void add_slot(const Itinerary::Slot& slot) {
    const Problem::Way& way = problem_.tasks[slot.task].ways[slot.way];
    Call call = source_.calls[slot.task];
    if (slot.task != slot.serves) call.kernel = *replay_of(call.kernel);
    for_each_operand(call.kernel, [&](View& view, Access) {
      if (const auto renamed = names_.find(view.buffer); renamed != names_.end()) view.buffer = renamed->second;
    });
    call.engine = way.engine;
    if (way.workspace > 0) {
      call.workspace =
          step_.add_vector({Role::workspace, Lifetime::local, 0, call.layer}, DataType::uint8, way.workspace);
    }
    const Kernel whole = call.kernel;
    for (int64_t slice = 0; slice < way.slices; ++slice) {
      // The next slice overwrites this one's share, so the call that adds it up is needed after each.
      if (slice > 0 && slicing_of(whole)->partial) calls_.push_back(source_.calls[slot.task + 1]);
      call.kernel = *slice_of(whole, slice, way.slices);
      calls_.push_back(call);
    }
  }

  const Routine& source_;
  const Problem& problem_;
  const Itinerary& itinerary_;
  Step& step_;
  std::vector<Gap> gaps_;
  std::vector<View> stays_;
  std::map<BufferId, BufferId> names_;
  std::vector<Call> calls_;
};

}  // namespace

Routine rewrite(const Routine& routine, const Problem& problem, const Itinerary& itinerary, Step& step) {
  return Rewriter(routine, problem, itinerary, step).write();
}

}  // namespace snugnet
