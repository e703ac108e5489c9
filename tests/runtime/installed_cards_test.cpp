#include "runtime/installed_cards.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace snugnet::testing {
namespace {

/// A computer whose first slot has the slower card, so that NVML lists it first and CUDA last.
std::optional<NvmlCard> mixed_cards(const std::string& address) {
  if (address == "0000:01:00.0") return NvmlCard{{"GTX 1650", 75, 4 * gibibyte}, 3 * gibibyte, {{95, "Xorg"}}};
  if (address == "0000:02:00.0") return NvmlCard{{"RTX 3090", 86, 24 * gibibyte}, 23 * gibibyte};
  return std::nullopt;
}

TEST(InstalledCard, HasNvmlsFiguresForItsOwnAddress) {
  const InstalledCard first =
      installed_card({{"NVIDIA GeForce RTX 3090", 86, 24 * gibibyte, 82}, "0000:02:00.0"}, mixed_cards, gibibyte);
  EXPECT_EQ(first.card.usable_bytes, 23 * gibibyte);
  EXPECT_TRUE(first.holders.empty());
  const InstalledCard second =
      installed_card({{"NVIDIA GeForce GTX 1650", 75, 4 * gibibyte, 14}, "0000:01:00.0"}, mixed_cards, gibibyte);
  EXPECT_EQ(second.card.usable_bytes, 3 * gibibyte);
  EXPECT_EQ(second.holders.at(0).name, "Xorg");
}

TEST(InstalledCard, HasNoMoreFreeThanItsSliceOfACard) {
  EXPECT_EQ(installed_card({{"A slice", 86, 5 * gibibyte, 14}, "0000:02:00.0"}, mixed_cards, 0).card.usable_bytes,
            5 * gibibyte);
}

TEST(InstalledCard, HasWhatTheHostHasIfItIsIntegrated) {
  const CudaDevice orin = {{"Orin", 87, 7620 * mebibyte, 8, true}, "0000:00:00.0"};
  EXPECT_EQ(installed_card(orin, mixed_cards, 6 * gibibyte).card.usable_bytes, 6 * gibibyte);
}

TEST(LazyLoading, IsAskedForUnlessTheUserHasChosen) {
  constexpr const char* variable = "CUDA_MODULE_LOADING";
  setenv(variable, "EAGER", 1);
  ask_for_lazy_loading();
  EXPECT_STREQ(std::getenv(variable), "EAGER");
  unsetenv(variable);
  installed_card(0);
  EXPECT_STREQ(std::getenv(variable), "LAZY");
}

}  // namespace
}  // namespace snugnet::testing
