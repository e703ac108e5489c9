#include "base/workers.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>

#include "base/control_groups.hpp"
#include "base/error.hpp"

namespace snugnet {

int64_t usable_cores() {
  cpu_set_t mask;
  int64_t cores = std::thread::hardware_concurrency();
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) cores = CPU_COUNT(&mask);
  if (const auto quota = ControlGroups().cpu_quota()) {
    cores = std::min(cores, static_cast<int64_t>(std::ceil(*quota)));
  }
  return std::max<int64_t>(cores, 1);
}

/// Shared by the queue and the calls under way. Whichever lets go last makes the future ready.
struct Workers::Job {
  std::function<void(int64_t)> work;
  int64_t count = 0;
  int64_t started = 0;
  std::exception_ptr failure;
  std::promise<std::exception_ptr> done;

  ~Job() {
    work = nullptr;  // what it holds is released before the caller goes on
    if (!failure && started < count) failure = std::make_exception_ptr(Error("the work was stopped before its end"));
    done.set_value(std::move(failure));
  }
};

Workers::Workers() : Workers(usable_cores()) {}

Workers::Workers(int64_t threads) {
  ensure(threads > 0, "there is a worker");
  try {
    while (std::ssize(threads_) < threads) threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    // Under a limit on processes, fewer threads do the same work.
    if (threads_.empty()) throw Error("cannot start a thread", "Raise the limit on processes (ulimit -u).");
  }
}

Workers::~Workers() {
  std::deque<std::shared_ptr<Job>> dropped;
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    dropped.swap(waiting_);
  }
  dropped.clear();
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

std::future<void> Workers::for_each(int64_t count, std::function<void(int64_t)> work) {
  auto job = std::make_shared<Job>();
  job->work = std::move(work);
  job->count = count;
  // A failure is moved to the caller, not shared with it: ThreadSanitizer cannot see the count of an exception's
  // owners.
  auto done = std::async(std::launch::deferred, [outcome = job->done.get_future()]() mutable {
    if (const std::exception_ptr failure = outcome.get()) std::rethrow_exception(failure);
  });
  if (count > 0) {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(job));
    wake_.notify_all();
  }
  return done;
}

void Workers::serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    const std::shared_ptr<Job> job = waiting_.front();
    const int64_t index = job->started++;
    if (job->started == job->count) waiting_.pop_front();
    lock.unlock();
    try {
      job->work(index);
    } catch (...) {
      const std::scoped_lock again(mutex_);
      if (!job->failure) job->failure = std::current_exception();
      std::erase(waiting_, job);
    }
  }
}

}  // namespace snugnet
