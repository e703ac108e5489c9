#include <gmock/gmock.h>

#include "support/files.hpp"
#include "support/networks.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

YoloHead head(int64_t classes) { return {.classes = classes, .anchors = {{4, 4}, {8, 8}, {9, 9}}, .mask = {0, 1, 2}}; }

template <class Kind>
Shape shape_of(const Kind& operation, const std::vector<Shape>& inputs) {
  return operation.output_shape(inputs);
}

template <class Kind>
std::string fault_of(const Kind& operation, const std::vector<Shape>& inputs) {
  return message_of([&] { operation.output_shape(inputs); });
}

TEST(Shapes, WindowsSlideOverThePaddedInput) {
  EXPECT_EQ(shape_of(convolution(8, 3, 2), {{3, 13, 10}}), (Shape{8, 7, 5}));
  const Window uneven = {.size = {3, 2}, .stride = {1, 3}, .padding = {0, 1, 2, 0}, .dilation = {2, 1}};
  EXPECT_EQ(shape_of(Convolution{4, uneven}, {{3, 10, 10}}), (Shape{4, 7, 4}));
  EXPECT_EQ(shape_of(MaxPool{{.size = {2, 2}, .padding = {0, 1, 0, 1}}}, {{5, 13, 13}}), (Shape{5, 13, 13}));
}

TEST(Shapes, OtherOperations) {
  EXPECT_EQ(shape_of(Concat{}, {{8, 3, 4}, {4, 3, 4}}), (Shape{12, 3, 4}));
  EXPECT_EQ(shape_of(Slice{4, 1, 3}, {{8, 3, 4}}), (Shape{6, 3, 4}));
  EXPECT_EQ(shape_of(Subsample{}, {{8, 6, 8}, {4, 3, 4}}), (Shape{4, 3, 4}));
  EXPECT_EQ(shape_of(Add{}, {{8, 3, 4}, {8, 3, 4}, {8, 3, 4}}), (Shape{8, 3, 4}));
  EXPECT_EQ(shape_of(Upsample{3}, {{8, 3, 4}}), (Shape{8, 9, 12}));
  EXPECT_EQ(shape_of(Dropout{0.5F}, {{8, 3, 4}}), (Shape{8, 3, 4}));
  EXPECT_EQ(shape_of(head(3), {{24, 3, 4}}), (Shape{24, 3, 4}));
}

TEST(Shapes, EachRuleStatesTheValuesItGot) {
  EXPECT_THAT(fault_of(Convolution{.filters = 8, .groups = 4}, {{6, 3, 3}}), HasSubstr("its 6 input channels"));
  EXPECT_THAT(fault_of(Convolution{.window = {{5, 5}}}, {{3, 4, 9}}), HasSubstr("5x5 window is larger than its 9x4"));
  EXPECT_THAT(fault_of(MaxPool{{.size = {2, 2}, .padding = {2}}}, {{3, 4, 4}}), HasSubstr("nothing but padding"));
  EXPECT_THAT(fault_of(MaxPool{{.size = {257, 2}}}, {{3, 300, 4}}), HasSubstr("larger than 256x256"));
  EXPECT_THAT(fault_of(Concat{}, {{8, 3, 4}, {8, 4, 4}}), HasSubstr("joins 4x3x8 with 4x4x8"));
  EXPECT_THAT(fault_of(Slice{3}, {{8, 3, 4}}), HasSubstr("groups=3 does not divide"));
  EXPECT_THAT(fault_of(Add{}, {{8, 3, 4}, {6, 3, 4}}), HasSubstr("adds 4x3x6 to 4x3x8"));
  EXPECT_THAT(fault_of(Multiply{}, {{8, 3, 4}, {6, 3, 4}}), HasSubstr("multiplies 4x3x6 by 4x3x8"));
  EXPECT_THAT(fault_of(head(4), {{24, 3, 4}}), HasSubstr("Set filters=27"));
}

TEST(Shapes, AnAnchorFreeHeadGivesARowOfCellsAndNamesTheLevelThatMisfits) {
  const std::vector<Shape> maps = {{64, 4, 6}, {64, 2, 3}, {64, 1, 2}, {3, 4, 6}, {3, 2, 3}, {3, 1, 2}};
  EXPECT_EQ(shape_of(AnchorFreeHead{3}, maps), (Shape{8, 1, 32}));
  const auto fault_with = [&](size_t input, const Shape& shape) {
    std::vector<Shape> others = maps;
    others[input] = shape;
    return fault_of(AnchorFreeHead{3}, others);
  };
  EXPECT_THAT(fault_with(0, {60, 4, 6}), HasSubstr("level 0"));
  EXPECT_THAT(fault_with(4, {3, 3, 2}), HasSubstr("level 1"));
  EXPECT_THAT(fault_with(5, {4, 1, 2}), AllOf(HasSubstr("level 2"), HasSubstr("3 classes")));
}

/// Goes down by three and up again, so that only multiples of three work.
std::vector<Chain> hourglass() {
  return {{{convolution(4)}},   {{convolution(4, 3, 3)}}, {{Upsample{3}}},
          {{Concat{}}, {2, 0}}, {{convolution(24)}},      {{head(3)}}};
}

TEST(Networks, KnowTheirShapesAndHeads) {
  const Network network = network_of({3, 12, 12}, hourglass());
  const Shapes shapes = infer_shapes(network, {6, 9});
  EXPECT_EQ(shapes[network_input], (Shape{3, 6, 9}));
  EXPECT_EQ(shapes[1], (Shape{4, 2, 3}));
  EXPECT_EQ(shapes[3], (Shape{8, 6, 9}));
  EXPECT_THAT(network.heads(), ElementsAre(5));
  EXPECT_EQ(network.classes(), 3);
}

TEST(Networks, OtherClassesChangeEachLevelsClassesAndNothingElse) {
  const Network network = anchor_free_detector({3, 16, 24}, 3);
  EXPECT_EQ(network.classes(), 3);
  for (const int64_t classes : {1, 64}) {
    const Network other = with_classes(network, classes).value();
    EXPECT_EQ(other.classes(), classes);
    EXPECT_TRUE(are_alike(other, anchor_free_detector({3, 16, 24}, classes)));
  }
}

TEST(Networks, CountTwoOperationsForEachUseOfAWeight) {
  const auto count = [](const Operation& operation) {
    return operation_count(network_of({4, 6, 10}, {{{operation, Nonlinearity{Activation::relu}, Output{}}}}));
  };
  const Window window = convolution(8, 3, 2).window;
  EXPECT_EQ(count(Convolution{8, window}), 2 * (8 * 4 * 3 * 3) * (3 * 5));
  EXPECT_EQ(count(Convolution{8, window, 4}), 2 * (8 * 3 * 3) * (3 * 5));
  EXPECT_EQ(count(Convolution{8, window, 1, true, Size{1, 1}}), 2 * (8 * 4 * 3 * 3) * (6 * 10)) << "transposed";
  EXPECT_EQ(count(Linear{7}), 2 * 7 * (4 * 6 * 10));
  EXPECT_EQ(count(BatchNorm{}), 0);
  EXPECT_EQ(operation_count(anchor_free_detector({4, 16, 24}, 3)), 2 * (4 * 4 * 3 * 3 + 4 * (64 + 3)) * (96 + 24 + 6));
}

TEST(Networks, AMisfitOffersSizesOnlyIfTheSizeIsToBlame) {
  std::vector<Chain> layers = hourglass();
  const auto refusal = [&](const Shape& input) { return message_of([&] { network_of(input, layers); }); };
  EXPECT_THAT(refusal({3, 12, 13}),
              AllOf(HasSubstr("net.cfg:4: layer 3 (concat)"), HasSubstr("width=12 height=12, or width=15 height=12")));
  layers.push_back({{convolution(4)}});
  EXPECT_THAT(refusal({3, 12, 12}), AllOf(HasSubstr("ends a branch"), Not(HasSubstr("width="))));
}

TEST(Networks, SizesThatKeepDoublingDoNotOverflow) {
  NetworkBuilder taller({3, 4, 4});
  NetworkBuilder deeper({3, 4, 4});
  for (TensorId node = 0; node < 70; ++node) {
    taller.add(Upsample{2}, {node - 1});
    deeper.add(Concat{}, {node - 1, node - 1});
  }
  EXPECT_THROW(taller.finish(), DoesNotFit);
  EXPECT_THROW(deeper.finish(), DoesNotFit);
}

}  // namespace
}  // namespace snugnet::testing
