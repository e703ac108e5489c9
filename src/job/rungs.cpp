#include "job/rungs.hpp"

#include <algorithm>

namespace snugnet {

std::vector<Bytes> Rungs::within(Bytes budget) const {
  // Plans in tiles take longer to find, and their speeds scatter more.
  const auto below = [&](Bytes rung) { return rung - (rung - fixed) / 16 - 1; };
  const auto above = [&](Bytes rung) { return rung + (rung - fixed) / 32 + 1; };
  std::vector<Bytes> rungs = {floor};
  for (Bytes rung = untiled_floor; rung > floor; rung = below(rung)) rungs.push_back(rung);
  for (Bytes rung = above(untiled_floor); rung <= budget; rung = above(rung)) rungs.push_back(rung);
  std::erase_if(rungs, [&](Bytes rung) { return rung > budget; });
  std::ranges::sort(rungs, std::greater{});
  return rungs;
}

size_t Rungs::patience(Bytes budget, const Step& step) const {
  size_t calls = 0;
  for (const Routine& routine : step.routines) calls = std::max(calls, routine.calls.size());
  if (calls > 2500) return 0;  // each search takes too long
  if (budget < untiled_floor) return 1;
  return calls < 400 ? 4 : 2;  // a small network has few and coarse moves
}

}  // namespace snugnet
