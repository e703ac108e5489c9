#include "plan/cards.hpp"

#include <gmock/gmock.h>

#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Le;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

using Pairs = std::initializer_list<std::pair<const char*, const char*>>;

void expect_found(Pairs pairs) {
  for (const auto& [written, name] : pairs) EXPECT_EQ(find_card(written).name, name) << written;
}

std::string refusal(std::string_view name) {
  return message_of([&] { find_card(name); });
}

auto between(double low, double high) { return AllOf(Ge(low), Le(high)); }

TEST(Cards, EachIsFoundByItsOwnName) {
  ASSERT_FALSE(card_catalogue().empty());
  for (const Card& card : card_catalogue()) EXPECT_EQ(&find_card(card.name), &card) << card.name;
}

TEST(Cards, FiguresArePlausible) {
  for (const Card& card : card_catalogue()) {
    SCOPED_TRACE(card.name);
    ASSERT_THAT(card.name, EndsWith("GB"));
    const double sold_as = std::stod(card.name.substr(card.name.rfind(' '))) * gibibyte;
    EXPECT_THAT(card.usable_bytes / sold_as, between(0.85, 0.995));
    EXPECT_THAT(card.context_bytes / mebibyte, between(200, 400));
    EXPECT_THAT(card.capability, between(30, 120));
    EXPECT_THAT(card.link_bytes_per_second, between(3.9e9, 64e9));  // from four lanes of PCIe 3
    EXPECT_THAT(card.fp32_flops / card.memory_bytes_per_second, between(8, 120));
    EXPECT_THAT(card.fp32_flops / card.multiprocessors, between(0.15e12, 0.7e12));
    const bool has_tensor_cores = card.capability >= 70 && !card.name.starts_with("GTX");
    EXPECT_THAT(card.half_flops / card.fp32_flops, has_tensor_cores ? between(1.9, 16.1) : between(1, 1));
  }
}

TEST(Cards, ColumnsArriveInBaseUnits) {
  const Card& h100 = find_card("h100");
  EXPECT_EQ(h100.capability, 90);
  EXPECT_EQ(h100.multiprocessors, 132);
  EXPECT_EQ(h100.context_bytes, 290 * mebibyte);
  EXPECT_DOUBLE_EQ(h100.memory_bytes_per_second, 3.35e12);
  EXPECT_DOUBLE_EQ(h100.half_flops, 989e12);
  EXPECT_EQ(find_card("GTX 950").usable_bytes, 1900 * mebibyte);
}

TEST(Cards, SaysWhichWereMeasured) {
  std::vector<std::string> measured;
  for (const Card& card : card_catalogue()) {
    if (card.measured) measured.push_back(card.name);
  }
  EXPECT_THAT(measured, UnorderedElementsAre("H100 80GB", "H200 141GB"));
}

TEST(FindCard, ForgivesSpelling) {
  expect_found({{"h100", "H100 80GB"},
                {"3090", "RTX 3090 24GB"},
                {"gtx1060-6g", "GTX 1060 6GB"},
                {"GTX10603GB", "GTX 1060 3GB"},
                {" rtx_4060_ti (16 GiB) ", "RTX 4060 Ti 16GB"},
                {"a100-40", "A100 40GB"},
                {"V100 SXM 32GB", "V100 32GB"}});
}

TEST(FindCard, ReadsTheDriversNames) {
  expect_found({{"GeForce GT 750M", "GT 750M 2GB"},
                {"NVIDIA GeForce RTX 3060 Ti", "RTX 3060 Ti 8GB"},
                {"Tesla T4", "T4 16GB"},
                {"Tesla P100-PCIE-16GB", "P100 16GB"},
                {"Tesla V100-SXM2-16GB", "V100 16GB"},
                {"NVIDIA A100 80GB PCIe", "A100 80GB"},
                {"NVIDIA H100 80GB HBM3", "H100 80GB"},
                {"NVIDIA H200", "H200 141GB"}});
}

TEST(FindCard, TellsSiblingsApart) {
  expect_found({{"4070", "RTX 4070 12GB"},
                {"4070ti", "RTX 4070 Ti 12GB"},
                {"4070 SUPER", "RTX 4070 Super 12GB"},
                {"4070 Ti SUPER", "RTX 4070 Ti Super 16GB"},
                {"A10", "A10 24GB"},
                {"L4", "L4 24GB"},
                {"NVIDIA H100 PCIe", "H100 PCIe 80GB"},
                {"H100 80GB PCIe", "H100 PCIe 80GB"}});
}

TEST(FindCard, TakesNoOtherCardForACataloguedOne) {
  for (const char* name : {"NVIDIA GeForce RTX 4090 Laptop GPU", "GTX 1070 with Max-Q Design", "GTX 950M", "GTX 750",
                           "RTX 3050 Ti", "RTX 3060 6GB", "RTX 4090 D", "A10G", "L40", "H100 NVL", "RTX", ""}) {
    EXPECT_THAT(refusal(name), AllOf(HasSubstr("has no card"), HasSubstr("`snugnet cards`"))) << name;
  }
}

TEST(FindCard, AsksWhichMemorySize) {
  EXPECT_THAT(refusal("GTX 1060"), HasSubstr(R"(Name one: "GTX 1060 3GB" or "GTX 1060 6GB".)"));
  EXPECT_THAT(refusal("rtx3060"), HasSubstr(R"(Name one: "RTX 3060 8GB" or "RTX 3060 12GB".)"));
}

TEST(FindCard, OffersTheNearestNames) {
  EXPECT_THAT(refusal("RTX 3091"), HasSubstr(R"(The nearest: "RTX 3090 24GB".)"));
  EXPECT_THAT(refusal("V100 64GB"), HasSubstr(R"(The nearest: "V100 16GB" or "V100 32GB".)"));
  EXPECT_THAT(refusal("Radeon VII"), Not(HasSubstr("nearest")));
}

}  // namespace
}  // namespace snugnet::testing
