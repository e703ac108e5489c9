#include "plan/validator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace snugnet {
namespace {

using Fault = std::optional<std::string>;
using Operands = std::vector<std::pair<View, Access>>;

Operands operands_of(const Call& call) {
  Operands operands;
  for_each_operand(call, [&](const View& view, Access access) { operands.emplace_back(view, access); });
  return operands;
}

/// The bytes of a buffer that have been written, as runs that do not meet. A tile or a halo is filled in parts.
class Filling {
 public:
  void add(Bytes first, Bytes end) {
    for (auto run = runs_.lower_bound(first); run != runs_.end() && run->second <= end; run = runs_.erase(run)) {
      first = std::min(first, run->second);
      end = std::max(end, run->first);
    }
    runs_[end] = first;
  }

  bool covers(const View& view) const {
    const auto run = runs_.lower_bound(view.offset + view.extent());
    return run != runs_.end() && run->second <= view.offset;
  }

 private:
  std::map<Bytes, Bytes> runs_;  // from each one's end to its start
};

/// The state of both arenas as a routine runs.
class Arenas {
 public:
  explicit Arenas(const Plan& plan) : plan_(plan) {}

  const Buffer& buffer(BufferId id) const { return plan_.step.buffers[index_of(id)]; }

  /// Once overwritten, a buffer stays lost: writing a part of it again would not make it whole.
  bool is_whole(BufferId id) const { return written_.contains(id) && !lost_.contains(id); }

  void write(BufferId id) {
    auto& residents = residents_[buffer(id).space];
    const auto next = residents.lower_bound(end(id));
    while (next != residents.begin() && end(std::prev(next)->second) > start(id)) {
      if (std::prev(next)->second != id) lost_.insert(std::prev(next)->second);
      residents.erase(std::prev(next));
    }
    residents[start(id)] = id;
    written_.insert(id);
  }

  void write_all(BufferId id) {
    write(id);
    fillings_[id].add(0, buffer(id).bytes);
  }

  /// A transfer may do its work at any moment from its start to its finish, so it is played at both.
  Fault play(const Call& call) {
    const Operands operands = operands_of(call);
    if (call.timing == Timing::finish && under_way_.erase({operands[1].first.buffer, operands[0].first.buffer}) == 0) {
      return "finishes a transfer that is not under way";
    }
    for (const auto& [view, access] : operands) {
      const size_t index = index_of(view.buffer);
      if (view.offset < 0 || view.offset + view.extent() > buffer(view.buffer).bytes)
        return fmt::format("reaches outside buffer {}", index);
      if (access != Access::write && !is_whole(view.buffer))
        return fmt::format("reads buffer {}, which is unwritten or overwritten", index);
      if (access != Access::write && call.timing == Timing::in_order && !fillings_[view.buffer].covers(view))
        return fmt::format("reads a part of buffer {} that is unwritten", index);
      for (const auto& [to, from] : under_way_) {
        if (view.buffer == to || (view.buffer == from && access != Access::read))
          return fmt::format("races with a transfer of buffer {}", index);
      }
    }
    for (const auto& [view, access] : operands) {
      if (access != Access::write) continue;
      write(view.buffer);
      // A range of channels stands for its whole pixels.
      const Bytes pixel = view.pitch * size_of(view.type);
      const Bytes first = view.packed() ? view.offset : view.offset / pixel * pixel;
      fillings_[view.buffer].add(first, view.packed() ? first + view.extent() : first + view.pixels() * pixel);
    }
    if (call.timing != Timing::in_order) fillings_[operands[1].first.buffer] = fillings_[operands[0].first.buffer];
    for (const auto& [view, access] : operands) {
      if (!is_whole(view.buffer))
        return fmt::format("uses buffer {}, whose bytes another has taken", index_of(view.buffer));
    }
    if (call.timing == Timing::start) under_way_.emplace(operands[1].first.buffer, operands[0].first.buffer);
    return std::nullopt;
  }

  bool transfers_under_way() const { return !under_way_.empty(); }

 private:
  Bytes start(BufferId id) const { return plan_.offsets[index_of(id)]; }
  Bytes end(BufferId id) const { return start(id) + buffer(id).bytes; }

  const Plan& plan_;
  std::map<Space, std::map<Bytes, BufferId>> residents_;  // by offset; they never overlap
  std::set<BufferId> written_, lost_;
  std::map<BufferId, Filling> fillings_;
  std::set<std::pair<BufferId, BufferId>> under_way_;  // to, from
};

Fault play(const Plan& plan, const Routine& routine) {
  Arenas arenas(plan);
  std::vector<BufferId> needed_afterwards;
  for (size_t index = 0; index < plan.step.buffers.size(); ++index) {
    if (plan.step.buffers[index].lifetime != Lifetime::run) continue;
    arenas.write_all(needed_afterwards.emplace_back(static_cast<BufferId>(index)));
  }
  for (const Call& call : routine.calls) {
    for (const auto& [view, access] : operands_of(call)) {
      if (arenas.buffer(view.buffer).lifetime == Lifetime::input) arenas.write_all(view.buffer);
      if (arenas.buffer(view.buffer).lifetime == Lifetime::output) needed_afterwards.push_back(view.buffer);
    }
  }
  for (const Call& call : routine.calls) {
    if (const Fault fault = arenas.play(call)) {
      return fmt::format("in {}, '{}' of layer {} {}", routine.name, name_of(call.kernel), call.layer, *fault);
    }
  }
  if (arenas.transfers_under_way()) return fmt::format("{} ends with a transfer under way", routine.name);
  for (const BufferId buffer : needed_afterwards) {
    if (!arenas.is_whole(buffer)) return fmt::format("buffer {} does not survive {}", index_of(buffer), routine.name);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_fault(const Plan& plan) {
  std::vector<bool> used(plan.step.buffers.size());  // tiles leave their tensor's own buffer idle
  for (const Routine& routine : plan.step.routines) {
    for (const Call& call : routine.calls)
      for_each_operand(call, [&](const View& view, Access) { used[index_of(view.buffer)] = true; });
  }
  for (size_t index = 0; index < plan.step.buffers.size(); ++index) {
    const Buffer& buffer = plan.step.buffers[index];
    if (!used[index] && buffer.lifetime == Lifetime::local) continue;
    const Bytes offset = plan.offsets[index];
    if (offset % plan.step.target.alignment != 0) return fmt::format("buffer {} is not aligned", index);
    if (offset < 0 ||
        offset + buffer.bytes > (buffer.space == Space::host ? plan.host_arena_bytes : plan.arena_bytes)) {
      return fmt::format("buffer {} lies outside the arena", index);
    }
  }
  for (const Routine& routine : plan.step.routines) {
    if (auto fault = play(plan, routine)) return fault;
  }
  return std::nullopt;
}

void validate(const Plan& plan) {
  const std::optional<std::string> fault = find_fault(plan);
  ensure(!fault, "the plan is valid, but " + fault.value_or(""));
}

}  // namespace snugnet
