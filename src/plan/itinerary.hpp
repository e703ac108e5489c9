#pragma once

#include <cstdint>
#include <vector>

namespace snugnet {

/// When a problem's tasks run, and where its tensors are meanwhile.
struct Itinerary {
  /// A task's first or repeated run. "Gap n" is the moment before slot n.
  struct Slot {
    int task;
    int serves;  // the task that it runs for: itself, unless it is repeated
    int way = 0;
  };

  enum class Origin : uint8_t { first_run, second_run, host };

  /// One of a tensor's stays on the device, from slot to slot.
  struct Stay {
    int tensor;
    Origin origin;
    int first = -1;
    int last = -1;
  };

  /// The copy of a stay to or from the host, from gap to gap.
  struct Transfer {
    int stay;
    int start;
    int finish;
    int departure = -1;  // whose copy an arrival brings back
  };

  std::vector<Slot> slots;
  std::vector<Stay> stays;
  std::vector<Transfer> departures, arrivals;
};

}  // namespace snugnet
