#include <gmock/gmock.h>

#include <cmath>

#include "support/files.hpp"
#include "support/networks.hpp"

namespace snugnet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using Lengths = std::vector<int64_t>;

Network classifier() {
  return network_of(
      {3, 4, 4}, {{normalised_convolution(8, 3, Activation::relu)}, {{BatchNorm{}}}, {{Linear{5}}}, {{ClassHead{}}}});
}

TEST(Builder, GivesParametersPyTorchsNamesAndShapes) {
  std::vector<std::pair<std::string, Lengths>> found;
  for (const Parameter& parameter : classifier().parameters) found.emplace_back(parameter.name, parameter.shape);
  const Lengths channels = {8};
  EXPECT_THAT(
      found,
      ElementsAre(Pair("layers.0.weight", Lengths{8, 3, 3, 3}), Pair("layers.0.batch_norm.bias", channels),
                  Pair("layers.0.batch_norm.weight", channels), Pair("layers.0.batch_norm.running_mean", channels),
                  Pair("layers.0.batch_norm.running_var", channels), Pair("layers.1.bias", channels),
                  Pair("layers.1.weight", channels), Pair("layers.1.running_mean", channels),
                  Pair("layers.1.running_var", channels), Pair("layers.2.weight", Lengths{5, 128}),
                  Pair("layers.2.bias", Lengths{5})));
}

TEST(Builder, PutsBiasesInAGroupWithoutDecay) {
  NetworkBuilder builder({3, 4, 4});
  builder.begin_layer("head", {}, {{0.5F, 0.2F}});
  builder.add(Linear{}, {network_input});
  builder.end_layer();
  const Network network = builder.finish();
  EXPECT_EQ(network.groups[network.parameters[0].group], (ParameterGroup{0.5F, 0.2F}));
  EXPECT_EQ(network.groups[network.parameters[1].group], (ParameterGroup{0.5F, 0}));
}

TEST(Builder, RefusesSharedParametersOfAnotherShape) {
  NetworkBuilder builder({3, 4, 4});
  const TensorId owner = builder.add(convolution(3), {network_input});
  builder.add_sharing(convolution(3), {owner}, owner);
  EXPECT_EQ(parameter_count(builder.finish()), 12);
  builder.add_sharing(convolution(3, 3), {owner}, owner);
  EXPECT_THAT(message_of([&] { builder.finish(); }), HasSubstr("layer 2 (convolution): the weights that it shares"));
}

TEST(Edits, ReshapeTheParameters) {
  const auto last_weight = [](const Network& network) {
    return network.parameters[id_of(network, "layers.2.weight")].shape;
  };
  EXPECT_EQ(last_weight(with_input_size(classifier(), {2, 3})), (Lengths{5, 48}));
  EXPECT_EQ(last_weight(with_classes(classifier(), 7).value()), (Lengths{7, 128}));
  EXPECT_EQ(with_input_channels(classifier(), 1).value().parameters[0].shape, (Lengths{8, 1, 3, 3}));
}

TEST(Edits, FreezeBatchNormOnlyForGoodAndLetTheLongestFreezeCount) {
  const Network network = with_first_layers_frozen(with_first_layers_frozen(classifier(), 1), 2, 800);
  EXPECT_THAT(network.phases(), ElementsAre(1, 800));
  EXPECT_EQ(network.parameters[id_of(network, "layers.0.weight")].trains_from, never);
  EXPECT_EQ(network.parameters[id_of(network, "layers.1.weight")].trains_from, 800);
  EXPECT_TRUE(network.get_if<BatchNorm>(1)->frozen);
  EXPECT_FALSE(network.get_if<BatchNorm>(3)->frozen);
}

TEST(InitialWeights, AreUniformByFanInAndIdentityElsewhere) {
  const Network network =
      network_of({16, 4, 4}, {{{Convolution{32, {{3, 3}}, 2, false}, BatchNorm{}}}, {{convolution(5)}}});
  EXPECT_EQ(parameter_count(network), (32 * 8 * 9 + 2 * 32) + (5 * 32 + 5));

  const Weights weights = initial_weights(network, 1);
  const float bound = std::sqrt(2.0F / (8 * 9));
  EXPECT_NEAR(std::ranges::max(weights.values[0]), bound, 0.002);
  EXPECT_NEAR(std::ranges::min(weights.values[0]), -bound, 0.002);
  const std::vector<float> zeros(32, 0);
  const std::vector<float> ones(32, 1);
  EXPECT_THAT(layer_values(network, weights, 0), ElementsAre(::testing::_, zeros, ones, zeros, ones));
  EXPECT_EQ(weights, initial_weights(network, 1));
  EXPECT_NE(weights, initial_weights(network, 2));
}

}  // namespace
}  // namespace snugnet::testing
