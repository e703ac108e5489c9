// libFuzzer's way in. It is compiled once for each target, whose function SNUGNET_FUZZ_TARGET names.

#include <cstdint>
#include <random>

#include "fuzz/harness.hpp"

namespace snugnet::fuzz::target {

void SNUGNET_FUZZ_TARGET(std::string_view input);

}  // namespace snugnet::fuzz::target

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

/// Changing bytes rarely takes a written number to the edge of its range, so a third of the changes do that.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  static constexpr std::string_view edges[] = {"0",       "1",          "2",          "4",
                                               "-1",      "255",        "4096",       "65536",
                                               "1048576", "2147483647", "4294967296", "9223372036854775807",
                                               "1e38",    "1e300",      "1e-50",      "nan"};
  constexpr std::string_view digits = "0123456789";
  std::mt19937 random(seed);
  std::string text(data, data + size);
  const size_t digit = text.find_first_of(digits, random() % (size + 1));
  if (random() % 3 != 0 || digit == std::string::npos) return LLVMFuzzerMutate(data, size, room);
  const size_t start = text.find_last_not_of(digits, digit) + 1;
  text.replace(start, text.find_first_not_of(digits, digit) - start, edges[random() % std::size(edges)]);
  return text.copy(reinterpret_cast<char*>(data), room);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace fuzz = snugnet::fuzz;
  fuzz::accepts([&] { fuzz::target::SNUGNET_FUZZ_TARGET({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
