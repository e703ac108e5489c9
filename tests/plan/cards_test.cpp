#include "cards/cards.hpp"

#include <gmock/gmock.h>

#include <regex>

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
    EXPECT_THAT(card.total_bytes / sold_as, between(card.integrated ? 0.8 : 0.93, 1));
    const double least_usable = card.integrated ? 0.6 : card.capability >= 75 && sold_as < 3 * gibibyte ? 0.75 : 0.85;
    EXPECT_THAT(card.usable_bytes / sold_as, between(least_usable, 0.995));
    EXPECT_THAT(card.context_bytes / mebibyte, between(200, 400));
    EXPECT_THAT(card.capability, between(30, 121));
    EXPECT_EQ(card.integrated, card.name.starts_with("Jetson") || card.name.starts_with("GB10"));
    // From four lanes of PCIe 3.
    EXPECT_THAT(card.link_bytes_per_second, card.integrated ? between(0, 0) : between(3.9e9, 64e9));
    EXPECT_THAT(card.fp32_flops / card.memory_bytes_per_second, between(8, 120));
    EXPECT_THAT(card.fp32_flops / card.multiprocessors, between(0.13e12, 0.7e12));
    const bool small_turing = std::regex_search(card.name, std::regex("^(GTX 16|MX[45]50|(Quadro )?T[0-9]{3})"));
    EXPECT_THAT(card.half_flops / card.fp32_flops,
                card.capability >= 70 && !small_turing ? between(1.9, 16.2) : between(1, 1));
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

TEST(FindCard, ReadsTheNamesOfLaptopsAndWorkstations) {
  expect_found({{"NVIDIA GeForce RTX 4090 Laptop GPU", "RTX 4090 Laptop 16GB"},
                {"NVIDIA GeForce RTX 3050 6GB Laptop GPU", "RTX 3050 Laptop 6GB"},
                {"NVIDIA GeForce RTX 3050Ti Laptop GPU", "RTX 3050 Ti Laptop 4GB"},
                {"NVIDIA GeForce RTX 2070 Super with Max-Q Design", "RTX 2070 Super Max-Q 8GB"},
                {"GeForce GTX 970M 3GB", "GTX 970M 3GB"},
                {"NVIDIA GeForce MX450", "MX450 2GB"},
                {"Quadro T2000", "Quadro T2000 4GB"},
                {"NVIDIA T1000 8GB", "T1000 8GB"},
                {"Quadro RTX 5000", "Quadro RTX 5000 16GB"},
                {"NVIDIA RTX 5000 Ada Generation Laptop GPU", "RTX 5000 Ada Laptop 16GB"},
                {"NVIDIA RTX A2000 8GB Laptop GPU", "RTX A2000 Laptop 8GB"},
                {"rtx 3060 mobile", "RTX 3060 Laptop 6GB"},
                {"GTX 1660 Ti laptop", "GTX 1660 Ti 6GB"},
                {"orin nano 8gb", "Jetson Orin Nano 8GB"},
                {"NVIDIA Thor", "Jetson AGX Thor 128GB"},
                {"NVIDIA GB10", "GB10 128GB"}});
  EXPECT_THAT(refusal("Orin (nvgpu)"), says("Name one", "Jetson Orin NX 16GB", "Jetson AGX Orin 64GB"));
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
  for (const char* name : {"RTX 3090 Laptop", "GTX 1660 with Max-Q Design", "GTX 860M", "GTX 750", "RTX 3050 Ti",
                           "RTX 3060 6GB", "RTX 4090 D", "A10G", "L40", "H100 NVL", "RTX", ""}) {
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
