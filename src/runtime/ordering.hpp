#pragma once

#include "kernels/addresses.hpp"
#include "plan/streams.hpp"

namespace snugnet {

/// A call's place when the streams run side by side.
struct Turn {
  size_t call = 0;
  StreamId stream = StreamId::main;
  std::vector<size_t> after;  // the turns in other streams that must be over first
  bool awaited = false;       // whether it is among another turn's
};

/// Orders any two calls that touch the same bytes, unless both only read them. It goes by addresses alone, so the
/// result is that of running the calls one by one, however the buffers were placed. A transfer has one turn, at its
/// start.
std::vector<Turn> order_in_streams(const Routine& routine, const Addresses& addresses);

}  // namespace snugnet
