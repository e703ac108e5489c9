#include <gmock/gmock.h>

#include <cmath>

#include "support/files.hpp"
#include "tasks/pose/pose_samples.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class JointFiles : public ::testing::Test {
 protected:
  /// Joint 0 is a red spot, and joint 1 a green one.
  JointFiles() {
    Image image = {{3, 60, 80}, std::vector<uint8_t>(values_in({3, 60, 80}))};
    for (int cell = 0; cell < 9; ++cell) {
      image.pixels[3 * ((19 + cell / 3) * 80 + 29 + cell % 3) + 0] = 255;
      image.pixels[3 * ((39 + cell / 3) * 80 + 49 + cell % 3) + 1] = 255;
    }
    for (const char* name : {"images/a.png", "images/b, c.png"}) write_image(folder.write(name, ""), image);
  }

  JointSet read(std::string_view text) {
    return {folder.write("joints.csv", text), 2, Warn([&](const std::string& it) { warnings.push_back(it); })};
  }

  /// -1 for NaN, so that they compare.
  std::vector<float> coordinates(std::string_view text) {
    const JointSet set = read(text);
    std::vector<float> all;
    for (int64_t index = 0; index < set.size(); ++index) {
      for (const auto [x, y] : set.joints(index))
        all.insert(all.end(), {std::isnan(x) ? -1 : x, std::isnan(y) ? -1 : y});
    }
    return all;
  }

  std::string refusal(std::string_view text) {
    return message_of([&] { read(text); });
  }

  ScratchFolder folder;
  std::vector<std::string> warnings;
};

TEST_F(JointFiles, AreTheSameHoweverTheyWereSaved) {
  for (const char* text :
       {"a.png,30.5,20.5,50.5,40.5\n\"b, c.png\",-1,-1,-2,4\n",
        "\xEF\xBB\xBFname,x0,y0,x1,y1\r\n a.png , 30.5 , 2.05e1,50.5,40.5,,\r\n\r\n\"b, c.png\",,,-2,4\r\n,,,,",
        "sep=;\nBild;x 0;y 0;x 1;y 1\na.png;30,5;20,5;50,5;40,5\nb, c.png;-1;7;-2;4",
        "0\t1\t2\t3\t4\nimages\\a.png\t30,5\t20.5\t50.5\t40.5\nb, c.png\tNaN\tNaN\t-2\t4",
        "\"a.png\",\"30,5\",\"20,5\",\"50,5\",\"40,5\"\n\"b, c.png\",\"-1\",\"-1\",\"-2\",\"4\""}) {
    EXPECT_THAT(coordinates(text), ElementsAre(30.5, 20.5, 50.5, 40.5, -1, -1, -2, 4)) << text;
  }
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(JointFiles, FaultsAreNamedByLine) {
  EXPECT_THAT(refusal("a.png,1,2,3,4,5,6\n"),
              AllOf(HasSubstr("joints.csv:1: it has 6 numbers"), HasSubstr("--set joints=3")));
  EXPECT_THAT(refusal("a.png,1,2,3,4\na.png,1,x,3,4\n"), HasSubstr("joints.csv:2: 'x' is not a coordinate"));
  EXPECT_THAT(refusal("a.png,x,2,3,4\n"), HasSubstr("joints.csv:1: 'x' is not a coordinate"));
  EXPECT_THAT(refusal("z.png,1,2,3,4\n"), AllOf(HasSubstr("cannot find 1 image"), HasSubstr("joints.csv:1: 'z.png'")));
  EXPECT_THAT(refusal("a.png,0.1,0.2,0.3,0.4\n"), HasSubstr("look like fractions"));
  EXPECT_THAT(refusal("name,x,y,x,y\n"), HasSubstr("it names no image"));
  EXPECT_EQ(read("a.png,1,2,3,4\na.png,-1,-1,-1,-1\n").size(), 1);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("joints.csv:2: no joint is known, so 1 image is left out")));
}

TEST_F(JointFiles, SamplesShowEachJointWhereItsAnswerSays) {
  constexpr int side = 48;
  const JointSet set = read("a.png,30.5,20.5,50.5,40.5\n");
  const Model model = {{.input = {3, side, side}, .nodes = {{JointHead{2, {{0, 1}}}, {network_input}}}},
                       {.augmentation = {.flip = true}, .framing = {.angle = 10}, .pose_crop = {1.5F, 2, 2}}};
  const PoseSamples samples(set, model, 1, 0);
  std::vector<uint8_t> pixels(values_in(model.network.input));
  std::vector<float> outputs(4);
  int mirrored = 0;
  for (int iteration = 1; iteration <= 50; ++iteration) {
    samples.draw(iteration, 0, {model.network.input, pixels, {}, outputs});
    // In a mirror the joints change places, so the first is always on the left, but then it is the lower one.
    ASSERT_LT(outputs[0], outputs[2]);
    const int swapped = outputs[1] > outputs[3] ? 1 : 0;
    mirrored += swapped;
    for (const size_t joint : {0, 1}) {
      const auto place = [&](size_t axis) { return static_cast<size_t>((outputs[2 * joint + axis] + 0.5F) * side); };
      EXPECT_EQ(pixels.at(3 * (place(1) * side + place(0)) + (joint ^ swapped)), 255);
    }
    const float reach = std::hypot(outputs[2] - outputs[0], outputs[3] - outputs[1]) / std::sqrt(2.F);
    EXPECT_THAT(reach, AllOf(::testing::Ge(0.499), ::testing::Le(0.667)));
  }
  EXPECT_NEAR(mirrored, 25, 12);
}

TEST(PoseViewpoint, StaysWithinTheImage) {
  const Viewpoint viewpoint =
      usual_pose_viewpoint(std::vector<Point>{{2, 10}, {NAN, NAN}, {22, 28}}, {2, 2}, {30, 100}, {10, 10});
  const Point first = from_output(viewpoint, {-0.5F, -0.5F});
  const Point last = from_output(viewpoint, {0.5F, 0.5F});
  EXPECT_THAT((std::vector{first.x, first.y, last.x, last.y}), ElementsAre(0, 1, 40, 30));
}

}  // namespace
}  // namespace snugnet::testing
