#include "graph/starting_weights.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "support/networks.hpp"

namespace snugnet::testing {
namespace {

using ::testing::Each;
using ::testing::FloatNear;

// The parameters of ending_in().
constexpr ParameterId first_weight = 0, last_weight = 2, last_bias = 3;

Network ending_in(const Operation& head, int64_t filters, int64_t channels = 3) {
  return network_of({channels, 1, 1}, {{{convolution(4)}}, {{convolution(filters)}}, {{head}}});
}

YoloHead yolo(int64_t classes, const BoxCoding& coding = {}) { return {classes, {{1, 1}, {2, 2}}, {0, 1}, coding}; }

TEST(StartingWeights, EveryHeadGivesItsPrior) {
  const std::tuple<Operation, int64_t, std::vector<size_t>, double> cases[] = {
      {yolo(1), 12, {4, 10}, 0.01},
      {yolo(1, {.squashed = true}), 12, {4, 10}, 0.047},
      {yolo(1, {.gaussian = true}), 20, {8, 18}, 0.119},
      {RegionHead{2, {{1, 1}, {2, 2}}}, 14, {4, 11}, 0.01},
      {ClassHead{}, 5, {}, 0},
      {JointHead{.joints = 3}, 6, {}, 0}};
  for (const auto& [head, filters, objectness, prior] : cases) {
    const Network network = ending_in(head, filters);
    const Weights weights = starting_weights(network, 1, Backbone::pretrained);
    EXPECT_EQ(weights.values[first_weight], initial_weights(network, 1).values[first_weight]);
    EXPECT_THAT(weights.values[last_weight], Each(::testing::AllOf(FloatNear(0, 0.01F), ::testing::Ne(0))));
    for (size_t channel = 0; channel < filters; ++channel) {
      const float probability = logistic(weights.values[last_bias][channel]);
      EXPECT_NEAR(probability, std::ranges::count(objectness, channel) > 0 ? prior : 0.5, 1e-3);
    }
    EXPECT_EQ(starting_weights(network, 1, Backbone::random),
              objectness.empty() ? initial_weights(network, 1) : weights);
  }
}

TEST(StartingWeights, AnAnchorFreeHeadExpectsAFewSmallObjectsOnEachLevel) {
  const Network network = anchor_free_detector({3, 16, 24}, 3);
  const Weights weights = starting_weights(network, 1, Backbone::random);
  const auto values = [&](const std::string& name) { return weights.values[id_of(network, name)]; };
  const float odds[] = {4.F / (3 * 8 * 12), 4.F / (3 * 4 * 6), 0.1F};  // the last has too few cells for four objects
  for (int level = 0; level < pyramid_levels; ++level) {
    const std::string number = std::to_string(level);
    EXPECT_THAT(values("classes." + number + ".bias"), Each(FloatNear(std::log(odds[level]), 1e-5F)));
    const std::vector<float> bins = values("boxes." + number + ".bias");
    for (size_t side = 0; side < box_sides; ++side)
      EXPECT_NEAR(SideDistribution<float>(&bins[side * distance_bins]).mean(), 1.5, 0.05);
    for (const char* map : {"boxes.", "classes."})
      EXPECT_THAT(values(map + number + ".weight"), Each(::testing::AllOf(FloatNear(0, 0.01F), ::testing::Ne(0))));
    const ParameterId stem = id_of(network, "down." + number + ".weight");
    EXPECT_EQ(weights.values[stem], initial_weights(network, 1).values[stem]);
  }
  EXPECT_EQ(starting_weights(network, 1, Backbone::pretrained), weights);
}

TEST(TransferredWeights, KeepBoxesAndObjectnessButNotClasses) {
  const Network from = ending_in(yolo(3), 16);
  const Network to = ending_in(yolo(1), 12);
  Weights given = initial_weights(from, 2);
  std::iota(given.values[last_bias].begin(), given.values[last_bias].end(), 1.F);
  Weights weights = starting_weights(to, 1, Backbone::pretrained);
  EXPECT_EQ(transfer_weights(from, given, 3, to, weights), 2);
  EXPECT_EQ(weights.values[first_weight], given.values[first_weight]);
  EXPECT_THAT(weights.values[last_bias], ::testing::ElementsAre(1, 2, 3, 4, 5, 0, 9, 10, 11, 12, 13, 0));
  EXPECT_EQ(weights.values[last_weight][size_t{6} * 4], given.values[last_weight][size_t{8} * 4]);
}

TEST(TransferredWeights, RespondToAGreyImageAsBefore) {
  const Network colour = ending_in(ClassHead{}, 2);
  const Network grey = ending_in(ClassHead{}, 2, 1);
  const Weights given = initial_weights(colour, 2);
  Weights weights = starting_weights(grey, 1, Backbone::pretrained);
  EXPECT_EQ(transfer_weights(colour, given, 3, grey, weights), 3);
  const std::vector<float>& weight = given.values[first_weight];
  EXPECT_FLOAT_EQ(weights.values[first_weight][1], weight[3] + weight[4] + weight[5]);
}

}  // namespace
}  // namespace snugnet::testing
