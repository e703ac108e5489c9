#include "forecast/driver_heap.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <random>

namespace snugnet::testing {
namespace {

constexpr Bytes page = DriverHeap::page;

TEST(DriverHeap, LargeRequestsTakeWholePagesAndShareNone) {
  DriverHeap heap;
  heap.take(page + 1);
  EXPECT_EQ(heap.held_bytes(), 2 * page);
  heap.take(1);
  EXPECT_EQ(heap.held_bytes(), 3 * page);
}

TEST(DriverHeap, SmallRequestsShareAPageInUnitsOf512Bytes) {
  DriverHeap heap;
  for (Bytes taken = 0; taken < page; taken += 512) heap.take(4);
  EXPECT_EQ(heap.held_bytes(), page);
  heap.take(4);
  EXPECT_EQ(heap.held_bytes(), 2 * page);
}

TEST(DriverHeap, TheSmallestGapThatFitsIsFilled) {
  DriverHeap heap;
  heap.take(page / 8 * 5);
  heap.take(page / 8 * 7);
  heap.take(page / 8);
  heap.take(page / 8 * 3);
  EXPECT_EQ(heap.held_bytes(), 2 * page);
}

TEST(DriverHeap, HoldsAtLeastWhatIsInUseAndNothingAtTheEnd) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    std::mt19937_64 random(seed);
    DriverHeap heap;
    std::vector<DriverHeap::Block> blocks;
    Bytes in_use = 0;
    for (int turn = 0; turn < 100 || !blocks.empty(); ++turn) {
      if (turn < 100 && (blocks.empty() || random() % 3 > 0)) {
        in_use += blocks.emplace_back(heap.take(static_cast<Bytes>(random() % (4 * page >> random() % 12)))).bytes;
      } else {
        std::swap(blocks[random() % blocks.size()], blocks.back());
        heap.give_back(blocks.back());
        in_use -= blocks.back().bytes;
        blocks.pop_back();
      }
      RC_ASSERT(heap.held_bytes() >= in_use);
    }
    RC_ASSERT(heap.held_bytes() == 0);
  }));
}

}  // namespace
}  // namespace snugnet::testing
