#include "plan/validator.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace snugnet {
namespace {

/// The buffers whose contents are whole. They never overlap.
class Residents {
 public:
  explicit Residents(const Plan& plan) : plan_(plan) {}

  bool holds(BufferId buffer) const {
    const auto found = by_offset_.find(start(buffer));
    return found != by_offset_.end() && found->second == buffer;
  }

  /// Writes the buffer, which destroys every other in its way.
  void write(BufferId buffer) {
    auto next = by_offset_.lower_bound(end(buffer));
    while (next != by_offset_.begin() && end(std::prev(next)->second) > start(buffer)) {
      if (std::prev(next)->second != buffer) destroyed_.push_back(std::prev(next)->second);
      by_offset_.erase(std::prev(next));
    }
    by_offset_[start(buffer)] = buffer;
  }

  /// Writing a part of such a buffer would make it look whole again.
  bool was_destroyed(BufferId buffer) const { return std::ranges::find(destroyed_, buffer) != destroyed_.end(); }

 private:
  Bytes start(BufferId buffer) const { return plan_.offsets[index_of(buffer)]; }
  Bytes end(BufferId buffer) const { return start(buffer) + plan_.step.buffers[index_of(buffer)].bytes; }

  const Plan& plan_;
  std::map<Bytes, BufferId> by_offset_;
  std::vector<BufferId> destroyed_;
};

using Operands = std::vector<std::pair<View, Access>>;

Operands operands_of(const Call& call) {
  Operands operands;
  for_each_operand(call.kernel, [&](const View& view, Access access) { operands.emplace_back(view, access); });
  if (call.workspace) operands.emplace_back(call.workspace, Access::write);
  return operands;
}

std::optional<std::string> play(const Plan& plan, const Operands& operands, Residents& residents) {
  for (const auto& [view, access] : operands) {
    if (view.offset < 0 || view.offset + view.extent() > plan.step.buffers[index_of(view.buffer)].bytes) {
      return fmt::format("reaches outside buffer {}", index_of(view.buffer));
    }
    if (access != Access::write && !residents.holds(view.buffer)) {
      return fmt::format("reads buffer {}, which is unwritten or overwritten", index_of(view.buffer));
    }
  }
  for (const auto& [view, access] : operands) {
    if (access == Access::write) residents.write(view.buffer);
  }
  for (const auto& [view, access] : operands) {
    if (residents.was_destroyed(view.buffer)) {
      return fmt::format("uses buffer {}, whose bytes another has taken", index_of(view.buffer));
    }
  }
  return std::nullopt;
}

std::optional<std::string> play(const Plan& plan, const Routine& routine) {
  const auto lifetime = [&](BufferId buffer) { return plan.step.buffers[index_of(buffer)].lifetime; };
  Residents residents(plan);
  std::vector<BufferId> needed_afterwards;
  for (size_t index = 0; index < plan.step.buffers.size(); ++index) {
    const auto buffer = static_cast<BufferId>(index);
    if (lifetime(buffer) != Lifetime::run) continue;
    residents.write(buffer);
    needed_afterwards.push_back(buffer);
  }
  for (const Call& call : routine.calls) {
    for (const auto& [view, access] : operands_of(call)) {
      if (lifetime(view.buffer) == Lifetime::input) residents.write(view.buffer);
      if (lifetime(view.buffer) == Lifetime::output) needed_afterwards.push_back(view.buffer);
    }
  }
  for (const Call& call : routine.calls) {
    if (const auto fault = play(plan, operands_of(call), residents)) {
      return fmt::format("in {}, '{}' of layer {} {}", routine.name, name_of(call.kernel), call.layer, *fault);
    }
  }
  for (const BufferId buffer : needed_afterwards) {
    if (!residents.holds(buffer)) return fmt::format("buffer {} does not survive {}", index_of(buffer), routine.name);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_fault(const Plan& plan) {
  for (size_t index = 0; index < plan.step.buffers.size(); ++index) {
    const Bytes offset = plan.offsets[index];
    if (offset % plan.step.target.alignment != 0) return fmt::format("buffer {} is not aligned", index);
    if (offset < 0 || offset + plan.step.buffers[index].bytes > plan.arena_bytes) {
      return fmt::format("buffer {} lies outside the arena", index);
    }
  }
  for (const Routine& routine : plan.step.routines) {
    if (auto fault = play(plan, routine)) return fault;
  }
  return std::nullopt;
}

}  // namespace snugnet
