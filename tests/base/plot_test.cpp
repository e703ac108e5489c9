#include "base/plot.hpp"

#include <gmock/gmock.h>

namespace snugnet::testing {
namespace {

using ::testing::ElementsAre;

constexpr Plot::Sheet test_sheet = {1000, 600, 20};

std::vector<std::string> texts_on(const Plot& plot, Plot::Side side) {
  std::vector<std::string> texts;
  for (const Plot::Label& label : plot.labels()) {
    if (label.side == side) texts.push_back(label.text);
  }
  return texts;
}

TEST(Plot, TicksFallOnRoundValues) {
  const Plot plot(test_sheet, {"x", 7300}, {"y", 0.25}, Plot::Axis{.title = "score", .most = 100, .unit = "%"});
  EXPECT_THAT(texts_on(plot, Plot::Side::bottom), ElementsAre("0", "2,000", "4,000", "6,000", "x"));
  EXPECT_THAT(texts_on(plot, Plot::Side::left), ElementsAre("0", "0.05", "0.1", "0.15", "0.2", "0.25", "y"));
  EXPECT_THAT(texts_on(plot, Plot::Side::right), ElementsAre("0%", "20%", "40%", "60%", "80%", "100%", "score"));
  EXPECT_DOUBLE_EQ(plot.place({0, 40}, Plot::Side::right).y, plot.place({0, 0.1}).y);
}

TEST(Plot, AWholeAxisHasNoFractionsAndAnUnnumberedOneOnlyItsTitle) {
  const Plot plot(test_sheet, {.title = "x", .most = 2, .whole = true}, {.title = "y", .numbered = false});
  EXPECT_THAT(texts_on(plot, Plot::Side::bottom), ElementsAre("0", "1", "2", "x"));
  EXPECT_THAT(texts_on(plot, Plot::Side::left), ElementsAre("y"));
}

TEST(Plot, ALogarithmicAxisSpansWholeDecades) {
  const Plot plot(test_sheet, {}, {.title = "y", .most = 42, .logarithmic = true, .least = 0.3});
  EXPECT_THAT(texts_on(plot, Plot::Side::left), ElementsAre("0.1", "1", "10", "100", "y"));
  const auto [top, foot] = plot.vertical_at(0);
  EXPECT_DOUBLE_EQ(plot.place({0, 100}).y, top.y);
  EXPECT_NEAR(plot.place({0, 1}).y, foot.y - (foot.y - top.y) / 3, 1e-9);
  EXPECT_DOUBLE_EQ(plot.grid(Plot::Side::left).at(1)[0].y, plot.place({0, 1}).y);
  EXPECT_DOUBLE_EQ(plot.grid(Plot::Side::bottom).at(1)[0].x, plot.place({0.1, 1}).x);
}

TEST(Plot, AShortLogarithmicAxisHasStepsWithinADecade) {
  const Plot plot(test_sheet, {}, {.title = "y", .most = 6, .logarithmic = true, .least = 0.45});
  EXPECT_THAT(texts_on(plot, Plot::Side::left), ElementsAre("0.2", "0.5", "1", "2", "5", "10", "y"));
  const Plot flat(test_sheet, {}, {.title = "y", .most = 1, .logarithmic = true, .least = 1});
  EXPECT_THAT(texts_on(flat, Plot::Side::left), ElementsAre("1", "2", "y"));
}

}  // namespace
}  // namespace snugnet::testing
