// Whole steps against a plain float64 network: whatever views, fusions and shared buffers the step and the plan use,
// the outputs and the gradients must not change.

#include "support/networks.hpp"

#include <set>

#include "kernels/iteration.hpp"
#include "kernels/layouts.hpp"
#include "support/devices.hpp"
#include "support/random_network.hpp"

namespace snugnet::testing {
namespace {

class Networks : public OnEachDevice {};
RUN_ON_EACH_DEVICE(Networks);

/// A stem, a residual block, a strided block with a projection, and a classifier's logits.
Network small_resnet() {
  NetworkBuilder net({3, 8, 8}, {{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}});
  const auto relu = [&](TensorId x) { return net.add(Nonlinearity{Activation::relu}, {x}); };
  const auto conv_bn = [&](const std::string& name, TensorId x, int64_t filters, int64_t size, int64_t stride) {
    x = net.add(convolution(filters, size, stride, false), {x}, name + ".conv");
    return net.add(BatchNorm{.epsilon = 1e-3F}, {x}, name + ".bn");
  };
  const auto block = [&](const std::string& name, TensorId x, int64_t filters, int64_t stride) {
    const TensorId branch = conv_bn(name + ".2", relu(conv_bn(name + ".1", x, filters, 3, stride)), filters, 3, 1);
    const TensorId skip = stride == 1 ? x : net.add(convolution(filters, 1, stride, false), {x}, name + ".projection");
    return relu(net.add(Add{}, {branch, skip}));
  };
  TensorId x = relu(conv_bn("stem", network_input, 4, 3, 1));
  x = block("block2", block("block1", x, 4, 1), 6, 2);
  net.add(Output{}, {net.add(Linear{5}, {net.add(GlobalAverage{}, {x})}, "fc")});
  return net.finish();
}

TEST_P(Networks, AResNetWithAFrozenBatchNormAndNoLossHasTheReferencesGradients) {
  const auto is_frozen = [](const Parameter& parameter) { return parameter.name.starts_with("block1.2.bn."); };
  const Network network = with_frozen(small_resnet(), is_frozen);
  ASSERT_TRUE(network.heads().empty());
  ASSERT_EQ(std::ranges::count_if(network.parameters, is_frozen), 4);

  Iteration iteration(backend(), network, 1);
  for (ParameterId id = 0; id < std::ssize(network.parameters); ++id) {
    const Parameter& parameter = network.parameters[id];
    SCOPED_TRACE(parameter.name);
    EXPECT_NE(iteration.changed(id), is_frozen(parameter));
    if (is_frozen(parameter) || parameter.is_statistic()) continue;
    for (int64_t element = 0; element < parameter.elements(); ++element) {
      std::vector<float> alone(parameter.elements());
      alone[element] = 1;
      iteration.check_gradient_along(id, alone, 2e-5);
    }
  }
}

TEST_P(Networks, PyramidPoolingHasTheReferencesOutputsAndGradients) {
  NetworkBuilder net({3, 9, 12});
  const TensorId x = net.add(convolution(4, 3, 1, true), {network_input}, "stem");
  const auto pooled = [&](const Window& window) { return net.add(MaxPool{window}, {x}); };
  net.add(Output{}, {net.add(Concat{}, {pooled(square_window(5, 1, 2, 2)), pooled(square_window(13, 1, 6, 6)), x})});
  net.add(Output{}, {pooled({{6, 11}, {1, 2}, {1, 0, 3, 2}})});
  const Network network = net.finish();

  Iteration iteration(backend(), network, 1);
  for (ParameterId id = 0; id < std::ssize(network.parameters); ++id) iteration.check_gradient(id);
}

TEST(RandomNetworks, HaveEveryOperation) {
  // Only a guest can have these three, and guest_test.cpp has them.
  std::set<size_t> kinds = {Operation(Input{}).index(), Operation(Uniform{}).index(), Operation(Supply{}).index()};
  int sharing = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const Network network = seed % 5 == 4 ? random_network_without_loss(seed, 14) : random_network(seed, 14);
    for (const Node& node : network.nodes) {
      kinds.insert(node.operation.index());
      sharing += !node.parameters.empty() && network.parameters[node.parameters[0]].layer != node.layer ? 1 : 0;
    }
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Operation>);
  EXPECT_GT(sharing, 5);
}

TEST_P(Networks, RandomGraphsGiveTheReferencesOutputsLossAndGradients) {
  for (uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    const Network network = drawn_network(seed);
    SCOPED_TRACE("seed " + std::to_string(seed));
    Iteration(backend(), network, seed).check_every_gradient();
  }
}

}  // namespace
}  // namespace snugnet::testing
