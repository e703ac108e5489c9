#include "base/workers.hpp"

#include <gmock/gmock.h>
#include <sched.h>

#include <atomic>
#include <latch>

#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using namespace std::chrono_literals;

TEST(Workers, CallEachIndexOnce) {
  Workers workers(4);
  std::vector<int> calls(1000);
  workers.for_each(1000, [&](int64_t index) { ++calls[index]; }).get();
  workers.for_each(0, [&](int64_t index) { ++calls[index]; }).get();
  EXPECT_THAT(calls, ::testing::Each(1));
}

TEST(Workers, ServeJobsInTheOrderOfArrival) {
  Workers workers(1);
  std::vector<int64_t> order;
  workers.for_each(2, [&](int64_t index) { order.push_back(index); });
  workers.for_each(2, [&](int64_t index) { order.push_back(10 + index); }).get();
  EXPECT_THAT(order, ::testing::ElementsAre(0, 1, 10, 11));
}

TEST(Workers, AFailureWaitsForTheCallsUnderWay) {
  Workers workers(2);
  std::latch both_started(2);
  std::atomic<bool> slow_call_ended = false;
  auto done = workers.for_each(2, [&](int64_t index) {
    both_started.arrive_and_wait();
    if (index == 0) throw InputError("damaged");
    std::this_thread::sleep_for(20ms);
    slow_call_ended = true;
  });
  EXPECT_EQ(message_of([&] { done.get(); }), "damaged");
  EXPECT_TRUE(slow_call_ended);
}

TEST(Workers, AFailureEndsItsOwnJobOnly) {
  Workers workers(1);
  int calls = 0;
  auto failing = workers.for_each(100, [&](int64_t) { throw InputError(std::to_string(++calls)); });
  workers.for_each(3, [&](int64_t) { ++calls; }).get();
  EXPECT_EQ(message_of([&] { failing.get(); }), "1");
  EXPECT_EQ(calls, 4);
}

TEST(Workers, DroppedJobsSaySo) {
  std::future<void> begun;
  std::future<void> waiting;
  std::latch running(1);
  {
    Workers workers(1);
    std::promise<void> queued;
    begun = workers.for_each(2, [&, both_queued = queued.get_future().share()](int64_t) {
      both_queued.wait();
      running.count_down();
      waiting.wait();  // until the destructor has dropped it
    });
    waiting = workers.for_each(1, [](int64_t) {});
    queued.set_value();
    running.wait();
  }
  EXPECT_THAT(message_of<Error>([&] { begun.get(); }), ::testing::HasSubstr("stopped"));
  EXPECT_THAT(message_of<Error>([&] { waiting.get(); }), ::testing::HasSubstr("stopped"));
}

TEST(UsableCores, FollowTheAffinityMask) {
  std::thread([] {
    cpu_set_t one = {};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(usable_cores(), 1);
  }).join();
}

}  // namespace
}  // namespace snugnet::testing
