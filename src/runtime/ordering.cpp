#include "runtime/ordering.hpp"

#include <algorithm>
#include <array>

namespace snugnet {
namespace {

struct Touch {
  uintptr_t begin;
  uintptr_t end;
  bool writes;
};
using Footprint = std::vector<Touch>;

Footprint footprint_of(const Call& call, const Addresses& addresses) {
  Footprint footprint;
  for_each_operand(call, [&](const View& view, Access access) {
    const auto begin = reinterpret_cast<uintptr_t>(addresses.of(view));
    footprint.push_back({begin, begin + view.extent(), access != Access::read});
  });
  return footprint;
}

bool clash(const Footprint& first, const Footprint& second) {
  return std::ranges::any_of(first, [&second](const Touch& a) {
    return std::ranges::any_of(
        second, [&a](const Touch& b) { return (a.writes || b.writes) && a.begin < b.end && b.begin < a.end; });
  });
}

}  // namespace

std::vector<Turn> order_in_streams(const Routine& routine, const Addresses& addresses) {
  std::vector<Turn> turns;
  std::vector<Footprint> footprints;
  std::array<std::vector<size_t>, stream_count> streams;
  std::array<std::array<size_t, stream_count>, stream_count> over =
      {};  // [a][b]: how many of b's turns a has waited for
  for (size_t index = 0; index < routine.calls.size(); ++index) {
    const Call& call = routine.calls[index];
    if (call.timing == Timing::finish) continue;
    Turn turn = {index, stream_of(routine, call)};
    const auto own = static_cast<size_t>(turn.stream);
    const Footprint& footprint = footprints.emplace_back(footprint_of(call, addresses));
    for (size_t other = 0; other < stream_count; ++other) {
      for (size_t count = streams[other].size(); other != own && count > over[own][other]; --count) {
        const size_t earlier = streams[other][count - 1];
        if (!clash(footprint, footprints[earlier])) continue;
        turn.after.push_back(earlier);
        turns[earlier].awaited = true;
        over[own][other] = count;
      }
    }
    streams[own].push_back(turns.size());
    turns.push_back(std::move(turn));
  }
  return turns;
}

}  // namespace snugnet
