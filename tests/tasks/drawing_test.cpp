#include "tasks/detection/drawing.hpp"

#include <gtest/gtest.h>

#include <cmath>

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
  EXPECT_EQ(drawn({cat}, "кот").pixels, drawn({cat}, "class 0").pixels);
}

TEST(Drawing, BoxesOfAnUntrainedNetworkStayInTheImage) {
  EXPECT_EQ(drawn({{{NAN, 0.5F, INFINITY, 1}, 0, 1}, {{-3, 9, 1, 1}, 7, 1}}).pixels, drawn({}).pixels);
  EXPECT_EQ(drawn({{{0.5F, 0.5F, 1e30F, INFINITY}, 0, 1}}).pixels, drawn({{{0.5F, 0.5F, 1, 1}, 0, 1}}).pixels);
}

}  // namespace
}  // namespace snugnet::testing
