#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace snugnet {

/// The cores that this process may use: its affinity mask, cut to its control group's CPU quota.
int64_t usable_cores();

/// Threads for decoding, augmentation and planning. Jobs are served in the order of their arrival.
class Workers {
 public:
  /// One thread for each core that this process may use.
  Workers();
  explicit Workers(int64_t threads);
  /// Waits for the calls under way and drops the rest. The future of a job that is cut short carries an Error.
  ~Workers();

  /// Calls `work` for 0 to count - 1. Waiting for the future ends once no call is running, and it carries the first
  /// exception. It cannot be polled. No call starts after one has thrown.
  std::future<void> for_each(int64_t count, std::function<void(int64_t)> work);

 private:
  struct Job;

  void serve();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::shared_ptr<Job>> waiting_;  // jobs with calls still to start
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace snugnet
