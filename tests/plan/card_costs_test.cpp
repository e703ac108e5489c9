// What is chosen for cards that are known here only by what their driver says.

#include "cards/card_costs.hpp"

#include <gmock/gmock.h>

#include "plan/planner.hpp"

namespace snugnet::testing {
namespace {

Card as_driver_says(const char* name, int capability, Bytes mebibytes, int multiprocessors, bool integrated = false) {
  return describe_card({name, capability, mebibytes * mebibyte, multiprocessors, integrated});
}

auto rates_of(const Card& card) {
  const Speeds speeds = card_speeds(card, card_device(card, "").best_precision);
  return std::tuple(speeds.flops, speeds.memory_bytes_per_second, speeds.link_bytes_per_second, speeds.channel_tile);
}

void expect_auto_precision(DataType expected, std::initializer_list<CardIdentity> cards) {
  for (const CardIdentity& card : cards)
    EXPECT_EQ(card_device(describe_card(card), "").best_precision, expected) << card.name;
}

TEST(AutoPrecision, IsFp32WithoutTensorCores) {
  for (const char* name : {"NVIDIA GeForce GTX 1650", "NVIDIA GeForce GTX 1660 SUPER", "NVIDIA GeForce MX550",
                           "NVIDIA T400 4GB", "Quadro T2000 with Max-Q Design"}) {
    expect_auto_precision(DataType::fp32, {{name, 75, 4 * gibibyte}});
  }
  expect_auto_precision(DataType::fp32, {{"NVIDIA GeForce GTX 1060 6GB", 61, 6 * gibibyte, 10},
                                         {"NVIDIA CMP 30HX", 75, 6 * gibibyte, 22},  // these two are in no row
                                         {"NVIDIA T400E", 75, 4 * gibibyte}});
}

TEST(AutoPrecision, IsHalfWithThem) {
  expect_auto_precision(DataType::fp16, {{"Tesla V100-SXM2-16GB", 70, 16 * gibibyte, 80},
                                         {"Tesla T4", 75, 15 * gibibyte, 40},
                                         {"NVIDIA T4G", 75, 15 * gibibyte, 40},  // these two are in no row
                                         {"GRID RTX6000-4Q", 75, 4 * gibibyte}});
  expect_auto_precision(DataType::bf16,
                        {{"NVIDIA GeForce MX570", 86, 2 * gibibyte, 16}, {"Orin", 87, 7620 * mebibyte, 8, true}});
}

TEST(CardThatIsHere, HasTheSpeedsOfItsRow) {
  for (const Card& row : card_catalogue()) {
    const Card here =
        describe_card({row.name, row.capability, row.total_bytes * 95 / 100, row.multiprocessors, row.integrated});
    EXPECT_EQ(rates_of(here), rates_of(row)) << row.name;
  }
  for (const auto& [card, row] :
       {std::pair(as_driver_says("NVIDIA H100 80GB HBM3", 90, 81079, 132), "h100"),
        {as_driver_says("NVIDIA GeForce RTX 3060", 86, 11910, 28), "RTX 3060 12GB"},
        {as_driver_says("NVIDIA GeForce RTX 3080 Laptop GPU", 86, 15980, 48), "RTX 3080 Laptop 16GB"},
        {as_driver_says("NVIDIA GeForce GTX 1070", 61, 8106, 16), "GTX 1070 laptop"},
        {as_driver_says("Orin", 87, 15656, 8, true), "Orin NX 16GB"}}) {
    EXPECT_EQ(rates_of(card), rates_of(find_card(row))) << card.name;
  }
}

TEST(CardThatIsHere, ButInNoRowIsScaledFromOneOfItsKind) {
  const Card slice = as_driver_says("NVIDIA A100-SXM4-40GB MIG 1g.5gb", 80, 4864, 14);
  EXPECT_DOUBLE_EQ(slice.half_flops, find_card("A100 40GB").half_flops * 14 / 108);
  EXPECT_EQ(slice.usable_bytes, 4864 * mebibyte);
  EXPECT_FALSE(as_driver_says("NVIDIA H100 NVL", 90, 95330, 132).measured);
  EXPECT_FALSE(as_driver_says("A later card", 130, 8000, 8).integrated);
  EXPECT_TRUE(as_driver_says("A later Jetson", 130, 8000, 8, true).integrated);
}

TEST(IntegratedGpu, MayUseTheCacheOfFilesAndHasNowhereToOffloadTo) {
  const Card orin = as_driver_says("Orin", 87, 7620, 8, true);
  EXPECT_EQ(free_bytes(orin, gibibyte, 6 * gibibyte), 6 * gibibyte);
  EXPECT_EQ(free_bytes(find_card("T4"), gibibyte, 6 * gibibyte), gibibyte);
  EXPECT_EQ(card_speeds(orin, DataType::bf16).link_bytes_per_second, 0);
  EXPECT_TRUE(card_device(orin, "").integrated);
}

TEST(IntegratedGpu, BeforeOrinIsInNoBuild) {
  for (const char* name : {"Jetson Nano", "Jetson TX2", "Xavier NX"}) {
    EXPECT_FALSE(is_supported(find_card(name))) << name;
    EXPECT_THAT(how_to_build_for(find_card(name).capability), ::testing::HasSubstr("--device cpu"));
  }
  EXPECT_TRUE(is_supported(find_card("Orin Nano 8GB")));
}

/// The images of each call that a convolution of 64 channels is planned as.
std::vector<int64_t> images_in_calls(int64_t images, int64_t side, bool deterministic) {
  AbsentCard card(find_card("h100"));
  Step step = {card.target(DataType::bf16)};
  const auto tensor = [&](int64_t count, int64_t length) {
    return step.add_tensor({Role::activation, Lifetime::run}, DataType::bf16, count, {64, length, length});
  };
  const kernel::Convolve call = {.window = {{1, 1}, {1, 1}, {}, {1, 1}},
                                 .x = tensor(images, side),
                                 .weights = tensor(64, 1),
                                 .y = tensor(images, side)};
  step.add_routine({"one convolution", {{call}}});
  const Plan plan = Planner(step, card, {.same_sums = deterministic}).plan(64 * gibibyte);
  std::vector<int64_t> counts;
  for (const Call& planned : plan.step.routines.front().calls)
    counts.push_back(std::get<kernel::Convolve>(planned.kernel).x.images);
  return counts;
}

TEST(LargeConvolution, IsSlicedAsLittleAsCudnnNeeds) {
  using ::testing::ElementsAre;
  for (const bool deterministic : {false, true}) {
    EXPECT_THAT(images_in_calls(31, 1024, deterministic), ElementsAre(31));
    EXPECT_THAT(images_in_calls(32, 1024, deterministic), ElementsAre(16, 16));
    EXPECT_THAT(images_in_calls(33, 1024, deterministic), ElementsAre(11, 11, 11));
    EXPECT_THAT(images_in_calls(2, 6000, deterministic), ElementsAre(2)) << "even one image is for the fallback";
  }
}

}  // namespace
}  // namespace snugnet::testing
