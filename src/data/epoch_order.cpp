#include "data/epoch_order.hpp"

#include <bit>
#include <utility>

#include "maths/random.hpp"

namespace snugnet {

int64_t image_in_epochs(int64_t position, int64_t images, uint64_t seed) {
  // A Feistel network shuffles the numbers below a power of four. Those that are too large are shuffled on.
  constexpr uint64_t rounds = 6;
  const auto count = static_cast<uint64_t>(images);
  const uint64_t half = std::bit_width(count) / 2 + 1;
  const uint64_t mask = (uint64_t{1} << half) - 1;
  const uint64_t epoch = position / count;
  uint64_t image = position % count;
  do {
    uint64_t high = image >> half;
    uint64_t low = image & mask;
    for (uint64_t round = 0; round < rounds; ++round) {
      high = std::exchange(low, high ^ (Random(seed, Draw::epoch, epoch * rounds + round, low).bits() & mask));
    }
    image = high << half | low;
  } while (image >= count);
  return static_cast<int64_t>(image);
}

}  // namespace snugnet
