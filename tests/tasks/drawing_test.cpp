#include "tasks/detection/drawing.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "image/labels.hpp"
#include "image/thumbnail.hpp"
#include "maths/random.hpp"

namespace snugnet::testing {
namespace {

Image drawn(const std::vector<Detection>& detections, const std::string& name = "cat") {
  Image image = {{3, 100, 100}, std::vector<uint8_t>(30000, 50)};
  draw_detections(image, detections, std::vector{name});
  return image;
}

TEST(Drawing, OutlinesTheBoxAndPutsALabelOnIt) {
  const Detection cat = {{0.5F, 0.5F, 0.6F, 0.4F}, 0, 0.9F};
  const Image image = drawn({cat});
  const auto touched = [&](int y, int x) { return image.pixels[3 * (100 * y + x) + 1] != 50; };
  EXPECT_TRUE(touched(50, 20) && touched(50, 79) && touched(30, 70) && touched(69, 50) && touched(25, 30));
  EXPECT_FALSE(touched(50, 19) || touched(50, 80) || touched(70, 50) || touched(50, 50));
  EXPECT_NE(image.pixels, drawn({cat}, "cot").pixels);
}

TEST(Drawing, WritesNamesAsTheyAreWhereTheFontCan) {
  const Detection cat = {{0.5F, 0.5F, 0.6F, 0.4F}, 0, 0.9F};
  std::set<std::vector<uint8_t>> pictures;
  for (const char* name : {"class 0", "кот", "кит", "γάτα", "γατα", "mèo", "meo"}) {
    EXPECT_TRUE(pictures.insert(drawn({cat}, name).pixels).second) << name;
  }
  for (const char* name : {"猫", "قطة", "c\xE4t"})
    EXPECT_EQ(drawn({cat}, name).pixels, drawn({cat}, "class 0").pixels) << name;
}

TEST(Labels, NeverCoverEachOtherNorLeaveTheImage) {
  canvas::Font font(12);
  EXPECT_TRUE(rc::check([&](uint64_t seed) {
    Random random(seed, Draw::generated_data);
    const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random.below(most)); };
    const Size image = {up_to(300), up_to(300)};
    std::vector<canvas::Label> labels(40);
    for (canvas::Label& label : labels) {
      const Size size = {up_to(image.height), up_to(image.width)};
      label = {
          {up_to(image.height - size.height + 1) - 1, up_to(image.width - size.width + 1) - 1, size.height, size.width},
          std::string(up_to(20), 'm'),
          "50%"};
    }
    std::vector<bool> covered(image.height * image.width);
    int64_t area = 0;
    for (const canvas::Tab& tab : canvas::place_labels(image, labels, font)) {
      RC_ASSERT(tab.area.top >= 0 && tab.area.left >= 0);
      RC_ASSERT(tab.area.bottom() <= image.height && tab.area.right() <= image.width);
      for (int64_t y = tab.area.top; y < tab.area.bottom(); ++y)
        std::fill_n(covered.begin() + y * image.width + tab.area.left, tab.area.width, true);
      area += tab.area.height * tab.area.width;
    }
    RC_ASSERT(std::count(covered.begin(), covered.end(), true) == area);
  }));
}

TEST(Labels, MoveRoundTheirBoxAndThenShrink) {
  canvas::Font font(10);
  const auto texts = [&](int64_t width, const std::vector<canvas::Label>& labels) {
    std::vector<std::string> all;
    for (const canvas::Tab& tab : canvas::place_labels({200, width}, labels, font)) all.push_back(tab.text);
    return all;
  };
  EXPECT_EQ(texts(200, {9, {{50, 10, 100, 180}, "cat", "90%"}}), std::vector<std::string>(8, "cat 90%"));
  EXPECT_THAT(texts(40, {{{50, 0, 100, 40}, "cat", "90%"}, {{50, 0, 100, 40}, "котёнок", "90%"}}),
              ::testing::ElementsAre("cat", "котё…"));
}

TEST(Canvas, ALineHasItsAreaAtEveryAngle) {
  for (int step = 0; step < 16; ++step) {
    const float angle = static_cast<float>(step) * std::numbers::pi_v<float> / 8;
    Image image = {{3, 100, 100}, std::vector<uint8_t>(30000)};
    canvas::draw_line(image, {50, 50}, {50 + 40 * std::cos(angle), 50 + 40 * std::sin(angle)}, 3, {255, 0, 0});
    EXPECT_NEAR(std::accumulate(image.pixels.begin(), image.pixels.end(), 0.0) / 255,
                40 * 3 + std::numbers::pi * 1.5 * 1.5, 2)
        << step;
  }
}

TEST(Canvas, MarksAcrossTheEdgeAreCutOff) {
  const auto marked = [](int64_t side, float shift) {
    Image image = {{3, side, side}, std::vector<uint8_t>(3 * side * side)};
    canvas::Font(24).draw(image, "Wg", {shift - 6, shift + 6}, canvas::white);
    canvas::draw_line(image, {shift - 8, shift + 16}, {shift + 24, shift - 16}, 4, canvas::white);
    return image.pixels;
  };
  const std::vector<uint8_t> whole = marked(52, 20);
  std::vector<uint8_t> middle;
  for (int64_t y = 20; y < 32; ++y) middle.insert(middle.end(), &whole[3 * (52 * y + 20)], &whole[3 * (52 * y + 32)]);
  EXPECT_EQ(marked(12, 0), middle);
  EXPECT_GT(std::set(middle.begin(), middle.end()).size(), 10) << "edges are smooth";
}

TEST(Thumbnail, AveragesWhatItDrops) {
  Image stripes = {{1, 8, 16}, std::vector<uint8_t>(128)};
  for (size_t at = 0; at < 128; at += 4) stripes.pixels[at] = 200;
  EXPECT_EQ(thumbnail(stripes, 4).pixels, std::vector<uint8_t>(8, 50));
}

TEST(Drawing, BoxesOfAnUntrainedNetworkStayInTheImage) {
  EXPECT_EQ(drawn({{{NAN, 0.5F, INFINITY, 1}, 0, 1}, {{-3, 9, 1, 1}, 7, 1}}).pixels, drawn({}).pixels);
  EXPECT_EQ(drawn({{{0.5F, 0.5F, 1e30F, INFINITY}, 0, 1}}).pixels, drawn({{{0.5F, 0.5F, 1, 1}, 0, 1}}).pixels);
}

}  // namespace
}  // namespace snugnet::testing
