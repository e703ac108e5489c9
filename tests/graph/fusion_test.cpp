#include "step/fusion.hpp"

#include <gmock/gmock.h>

#include "step/step.hpp"
#include "support/files.hpp"
#include "support/networks.hpp"

namespace snugnet::testing {
namespace {

using Spans = std::vector<std::pair<TensorId, TensorId>>;

/// The first and the last node of each Fused, where each operation is a layer.
Spans fused_spans(const std::vector<Chain>& nodes) {
  const Network network = network_of({4, 8, 8}, nodes);
  Spans spans;
  for (const Fused& fused : fuse(network, infer_shapes(network))) spans.emplace_back(fused.lead, fused.output);
  return spans;
}

const Chain biased = {{convolution(4)}};
const Chain unbiased = {{convolution(4, 1, 1, false)}};
const Chain norm = {{BatchNorm{}}};
const Chain relu = {{Nonlinearity{Activation::relu}}};

TEST(Fusion, JoinsBatchNormToAConvolutionWithOrWithoutABias) {
  EXPECT_EQ(fused_spans({unbiased, norm, relu, relu}), (Spans{{0, 2}, {3, 3}}));
  EXPECT_EQ(fused_spans({biased, norm, relu}), (Spans{{0, 2}}));
}

TEST(Fusion, StopsAtATensorWithASecondReader) {
  EXPECT_EQ(fused_spans({unbiased, norm, relu, {{Concat{}}, {1, 2}}}), (Spans{{0, 1}, {2, 2}, {3, 3}}));
}

TEST(Fusion, AddsAResidualInTheConvolutionUnlessAnActivationFollows) {
  EXPECT_EQ(fused_spans({biased, biased, relu, {{Add{}}, {2, 0}}}), (Spans{{0, 0}, {1, 3}}));
  EXPECT_EQ(fused_spans({biased, biased, {{Add{}}, {1, 0}}, relu}), (Spans{{0, 0}, {1, 1}, {2, 3}}));
}

TEST(Fusion, RunsAConvolutionAfterAResidualThatComesLater) {
  const Chain projection = {{convolution(4)}, {0}};
  EXPECT_EQ(fused_spans({biased, biased, projection, {{Add{}}, {1, 2}}}), (Spans{{0, 0}, {2, 2}, {1, 3}}));
}

TEST(Fusion, LetsASumSubsampleItsOwnTerms) {
  const auto with_stride = [](int64_t stride) {
    return fused_spans({biased, {{convolution(4, 1, stride)}}, {{Subsample{}}, {0, 1}}, {{Add{}}, {1, 2}}});
  };
  EXPECT_EQ(with_stride(1), (Spans{{0, 0}, {1, 3}}));
  EXPECT_EQ(with_stride(2), (Spans{{0, 0}, {1, 1}, {3, 3}}));
}

TEST(TrainingStep, RefusesALinearLayerWhoseInputChangesWithTheSize) {
  const Network network = network_of({3, 64, 64}, {biased, {{Linear{2}}}, {{Output{}}}});
  Model model = {network};
  EXPECT_NO_THROW(training_step(model, {}));
  model.recipe.multi_scale.range = 1.5;
  EXPECT_THAT(message_of([&] { training_step(model, {}); }), ::testing::HasSubstr("net.cfg:2: the weights of layer 1"));
}

}  // namespace
}  // namespace snugnet::testing
