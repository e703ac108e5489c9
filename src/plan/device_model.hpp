#pragma once

#include <string>

#include "plan/costs.hpp"
#include "step/step.hpp"

namespace snugnet {

struct Device {
  std::string id;    // "cpu", "cuda:0", or "card" for one that is not here
  std::string name;  // for people
  DataType best_precision = DataType::fp32;
  Bytes allocation_unit = 1;  // the arena's size is rounded up to this
  Bytes branch_bytes = 0;     // what the driver takes for each call that branches off the main stream
  bool integrated = false;    // a GPU whose memory is the computer's
  Bytes opening_bytes = 0;    // what must be free for a moment at the start; 0 once it is open
};

/// A device to plan for, here or not. Memory is as --memory counts it: on a GPU all that nvidia-smi shows for the
/// process, on the CPU the arena.
class DeviceModel : public Costs {
 public:
  virtual Device device() const = 0;

  /// Throws InputError for a precision that the device lacks.
  virtual Target target(DataType precision) const = 0;

  /// The most that this process could hold now.
  virtual Bytes capacity_bytes() const = 0;

  /// What it will hold beside its arena with this many calls compiled. Ask after pricing them and before starting.
  virtual Bytes overhead_bytes(int64_t calls) const = 0;
};

}  // namespace snugnet
