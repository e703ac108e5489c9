#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "graph/recipe.hpp"
#include "graph/weights.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Convolution convolution(int64_t filters, int64_t size = 1, int64_t stride = 1) {
  const int64_t side = size / 2;
  return {filters, {{size, size}, {stride, stride}, {side, side, side, side}}};
}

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

TEST(Shapes, OtherLayers) {
  EXPECT_EQ(shape_of(Concat{2, 1}, {{8, 3, 4}, {4, 3, 4}}), (Shape{6, 3, 4}));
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
  EXPECT_THAT(fault_of(Concat{3, 0}, {{8, 3, 4}}), HasSubstr("groups=3 does not divide"));
  EXPECT_THAT(fault_of(Gate{}, {{8, 3, 4}, {6, 3, 4}}), HasSubstr("multiplies 4x3x6 by 4x3x8"));
  EXPECT_THAT(fault_of(head(4), {{24, 3, 4}}), HasSubstr("Set filters=27"));
}

/// Goes down by three and up again, so that only multiples of three work.
Network hourglass() {
  return {{3, 12, 12},
          {{convolution(4), {network_input}},
           {convolution(4, 3, 3), {0}},
           {Upsample{3}, {1}},
           {.operation = Concat{}, .inputs = {2, 0}, .origin = {"net.cfg", 40}},
           {convolution(24), {3}},
           {head(3), {4}}}};
}

TEST(Networks, KnowTheirShapesAndHeads) {
  const Network network = hourglass();
  const Shapes shapes = infer_shapes(network, {6, 9});
  EXPECT_EQ(shapes[network_input], (Shape{3, 6, 9}));
  EXPECT_EQ(shapes[1], (Shape{4, 2, 3}));
  EXPECT_EQ(shapes[3], (Shape{8, 6, 9}));
  EXPECT_THAT(network.heads(), ElementsAre(5));
  EXPECT_EQ(network.classes(), 3);
}

TEST(Networks, AMisfitOffersSizesOnlyIfTheSizeIsToBlame) {
  Network network = hourglass();
  EXPECT_THAT(message_of([&] {
                infer_shapes(network, {12, 13});
              }),
              AllOf(HasSubstr("net.cfg:40: layer 3 (route)"), HasSubstr("width=12 height=12, or width=15 height=12")));
  network.layers.push_back({convolution(4), {5}});
  EXPECT_THAT(message_of([&] { infer_shapes(network); }), AllOf(HasSubstr("ends a branch"), Not(HasSubstr("width="))));
}

TEST(Networks, SizesThatKeepDoublingDoNotOverflow) {
  Network taller = {{3, 4, 4}};
  Network deeper = taller;
  for (int index = 0; index < 70; ++index) {
    taller.layers.push_back({Upsample{2}, {index - 1}});
    deeper.layers.push_back({Concat{}, {index - 1, index - 1}});
  }
  EXPECT_THROW(infer_shapes(taller), DoesNotFit);
  EXPECT_THROW(infer_shapes(deeper), DoesNotFit);
}

TEST(InitialWeights, AreUniformKernelsAndIdentityElsewhere) {
  Convolution grouped = convolution(32, 3);
  grouped.groups = 2;
  grouped.batch_norm = true;
  const Network network = {{16, 4, 4}, {{grouped, {network_input}}, {Upsample{}, {0}}, {convolution(5), {1}}}};
  EXPECT_EQ(parameter_count(network), (32 * 8 * 9 + 2 * 32) + (5 * 32 + 5));

  const Weights weights = initial_weights(network, 1);
  const LayerWeights& first = weights.layers[0];
  const float bound = std::sqrt(2.0F / (8 * 9));
  EXPECT_NEAR(std::ranges::max(first.kernel), bound, 0.002);
  EXPECT_NEAR(std::ranges::min(first.kernel), -bound, 0.002);
  EXPECT_EQ(first.scale, std::vector<float>(32, 1));
  EXPECT_EQ(first.variance, std::vector<float>(32, 1));
  EXPECT_EQ(first.mean, std::vector<float>(32, 0));
  EXPECT_EQ(weights.layers[1], LayerWeights{});
  EXPECT_EQ(weights, initial_weights(network, 1));
  EXPECT_NE(weights, initial_weights(network, 2));
}

TEST(Schedules, FollowDarknetsFormulas) {
  const Schedule steps = {.rate = 2, .burn_in = 10, .policy = Policy::steps, .drops = {{20, 0.1}, {30, 0.5}}};
  const Schedule restarts = {.rate = 3, .policy = Policy::warm_restarts, .least_rate = 1, .first_cycle = 10};
  const struct {
    Schedule schedule;
    int64_t iteration;
    double rate;
  } cases[] = {{{.rate = 2}, 7, 2},
               {steps, 5, 2.0 / 16},
               {steps, 10, 2},
               {steps, 19, 2},
               {steps, 20, 0.2},
               {steps, 30, 0.1},
               {{.rate = 2, .policy = Policy::step, .step = 10, .scale = 0.5}, 29, 0.5},
               {{.rate = 2, .policy = Policy::exponential, .gamma = 0.5}, 3, 0.25},
               {{.rate = 2, .iterations = 100, .burn_in = 10, .policy = Policy::polynomial, .power = 2}, 50, 0.5},
               {{.rate = 2, .iterations = 100, .policy = Policy::polynomial}, 101, 0},
               {{.rate = 2, .policy = Policy::sigmoid, .step = 10, .gamma = std::log(3)}, 11, 0.5},
               {restarts, 5, 2},
               {restarts, 10, 1},
               {restarts, 20, 2},
               {restarts, 30, 1},
               {{.rate = 3, .iterations = 40, .policy = Policy::warm_restarts, .least_rate = 1}, 20, 2}};
  for (const auto& each : cases) {
    EXPECT_NEAR(each.schedule.rate_at(each.iteration, 1), each.rate, 1e-12) << "case " << &each - cases;
  }
}

TEST(Schedules, ARandomRateIsAPowerOfAUniformDraw) {
  const Schedule schedule = {.rate = 2, .policy = Policy::random, .power = 3};
  double mean = 0;
  for (int iteration = 1; iteration <= 10000; ++iteration) mean += schedule.rate_at(iteration, 1) / 10000;
  EXPECT_NEAR(mean, 2.0 / 4, 0.02);
  EXPECT_EQ(schedule.rate_at(5, 1), schedule.rate_at(5, 1));
  EXPECT_NE(schedule.rate_at(5, 1), schedule.rate_at(5, 2));
}

TEST(Freezes, TheDeepestInForceCounts) {
  const Recipe recipe = {.freezes = {{.layers = 9, .until = 800}, {.layers = 3}}};
  EXPECT_EQ(recipe.frozen_layers(799), 9);
  EXPECT_EQ(recipe.frozen_layers(800), 3);
  EXPECT_EQ(Recipe{}.frozen_layers(1), 0);
}

TEST(TrainingSizes, SpanDarknetsRanges) {
  const Recipe recipe = {.multi_scale = {1.4F}};
  constexpr int64_t ranges[][3] = {{320, 256, 480}, {416, 320, 608}, {512, 384, 736}, {608, 480, 896}, {640, 480, 928}};
  for (const auto& [nominal, least, most] : ranges) {
    std::vector<Size> expected;
    for (int64_t side = least; side <= most; side += 32) expected.push_back({side, side});
    EXPECT_EQ(recipe.training_sizes({nominal, nominal}), expected) << nominal;
  }
  EXPECT_THAT(Recipe{}.training_sizes({50, 70}), ElementsAre(Size{50, 70}));
}

TEST(TrainingSizes, ChangeEveryTenIterationsAndAreLargestAtBothEnds) {
  const Recipe recipe = {.schedule = {.iterations = 1000}, .multi_scale = {1.4F}};
  std::vector<Size> sizes;
  for (int iteration = 1; iteration <= 1000; ++iteration)
    sizes.push_back(recipe.training_size({416, 416}, iteration, 1));
  for (size_t index = 0; index < sizes.size(); ++index) ASSERT_EQ(sizes[index], sizes[index / 10 * 10]);
  EXPECT_EQ(sizes.front(), (Size{608, 608}));
  EXPECT_THAT(std::vector(sizes.begin() + 910, sizes.end()), Each(Size{608, 608}));
  EXPECT_GE(std::set(sizes.begin(), sizes.end()).size(), 8);
}

TEST(TrainingSizes, HoldEverySizeThatIsDrawn) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    const auto pick = [](int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); };
    const int unit = *rc::gen::element(1, 32);
    const Size nominal = {int64_t{pick(1, 1280 / unit)} * unit, int64_t{pick(1, 1280 / unit)} * unit};
    const Recipe recipe = {.schedule = {.iterations = 20000},
                           .multi_scale = {static_cast<float>(pick(11, 40)) / 10, *rc::gen::element(8, 32, 64)}};
    const std::vector<Size> sizes = recipe.training_sizes(nominal);
    for (int iteration = 1; iteration <= 20000; iteration += 10) {
      RC_ASSERT(std::ranges::binary_search(sizes, recipe.training_size(nominal, iteration, seed)));
    }
  }));
}

}  // namespace
}  // namespace snugnet::testing
