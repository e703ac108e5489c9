#pragma once

#include "plan/lanes.hpp"
#include "runtime/addresses.hpp"

namespace snugnet {

/// A call's place when the lanes run side by side.
struct Turn {
  size_t call = 0;
  Lane lane = Lane::main;
  std::vector<size_t> after;  // the turns in other lanes that must be over first
  bool awaited = false;       // whether it is among another turn's
};

/// Orders any two calls that touch the same bytes, unless both only read them. It goes by addresses alone, so the
/// result is that of running the calls one by one, however the buffers were placed. A transfer has one turn, at its
/// start.
std::vector<Turn> order_in_lanes(const Routine& routine, const Addresses& addresses);

}  // namespace snugnet
