#pragma once

#include <cstdint>
#include <functional>
#include <future>

namespace snugnet {

/// Threads for decoding and augmentation. Jobs are served in the order of their arrival.
class Workers {
 public:
  /// One thread for each core that this process may use.
  Workers();
  /// Waits for the calls under way and drops the rest.
  ~Workers();

  /// Calls `work` for 0 to count - 1. The future is ready once no call is running, and carries the first exception.
  std::future<void> for_each(int64_t count, std::function<void(int64_t)> work);
};

}  // namespace snugnet
