// Whole steps against a plain float64 network: whatever views, fusions and shared buffers the step and the plan use,
// the outputs must not change.

#include <cmath>
#include <set>

#include "maths/random.hpp"
#include "plan/planner.hpp"
#include "reference/network.hpp"
#include "support/devices.hpp"
#include "support/random_network.hpp"
#include "support/trained_weights.hpp"
#include "train/device_weights.hpp"

namespace snugnet::testing {
namespace {

constexpr int64_t images = 2;
constexpr auto trained_blocks = {&LayerWeights::kernel, &LayerWeights::bias, &LayerWeights::scale};

Weights lively_weights(const Network& network, Random& random) {
  Weights weights = initial_weights(network, random.bits());
  for (LayerWeights& layer : weights.layers) {
    for (std::vector<float>* block : {&layer.bias, &layer.scale, &layer.mean, &layer.variance}) {
      for (float& value : *block) value += random.uniform(-0.3F, 0.3F);
    }
  }
  return weights;
}

/// With this rate, and no momentum or decay, an update subtracts exactly the gradient.
reference::MiniBatch random_batch(const Shape& shape, Random& random) {
  reference::MiniBatch batch = {images, std::vector<uint8_t>(images * shape.channels * shape.height * shape.width)};
  for (uint8_t& pixel : batch.pixels) pixel = random.below(256);
  batch.targets = {{{0.3F, 0.6F, 0.3F, 0.4F}, 0}, {{0.7F, 0.2F, 0.6F, 0.4F}, 1}, {{0.45F, 0.55F, 0.2F, 0.3F}, 1}, {}};
  batch.outputs = {0.25F, 0, 0.75F, 0, 0, 1, 0, 0};
  batch.scalars = {3, 1, 0, images};
  return batch;
}

class Networks : public OnEachDevice {
 protected:
  void check(uint64_t seed) {
    Random random(seed, Draw::weights);
    Model model = {random_network(seed, 14), {.mini_batch = images, .max_boxes = 2, .optimiser = {0, 0}}};
    if (seed % 4 == 3) model.recipe.freezes = {{5, 2}};
    const Weights weights = lively_weights(model.network, random);
    const reference::MiniBatch batch = random_batch(model.network.input, random);
    Target target = backend().target(DataType::fp32);
    if (seed % 2 == 0) target.channel_multiple = 8;

    Executor executor(backend(), make_plan(training_step(model, target), backend()));
    executor.rehearse();
    upload_weights(executor, weights);
    check_inference(executor, reference::PlainNetwork(model.network, weights, batch, false), batch);

    const TrainingPass& pass = executor.step().training.back();
    executor.upload(executor.step().scalars, &batch.scalars);
    executor.upload(pass.images, batch.pixels.data());
    executor.upload(pass.targets, pass.targets.type == DataType::fp32 ? static_cast<const void*>(batch.outputs.data())
                                                                      : batch.targets.data());
    executor.run(pass.learn);
    reference::PlainNetwork plain(model.network, weights, batch, true);
    EXPECT_NEAR(executor.read(pass.loss).front(), plain.loss(), 1e-4 * plain.loss());
    executor.run(pass.update);

    Weights updated = weights;
    download_weights(executor, updated);
    for (int layer = 0; layer < model.network.layer_count(); ++layer) {
      if (weights.layers[layer].bias.empty()) continue;
      SCOPED_TRACE("layer " + std::to_string(layer));
      if (layer < pass.frozen_layers) {
        for (const auto block : trained_blocks) EXPECT_EQ(updated.layers[layer].*block, weights.layers[layer].*block);
      } else {
        check_gradient(plain, layer, weights.layers[layer], updated.layers[layer], random);
      }
    }
  }

  static void check_inference(Executor& executor, reference::PlainNetwork plain, const reference::MiniBatch& batch) {
    const InferencePass& pass = executor.step().inference;
    executor.upload(pass.images, batch.pixels.data());
    executor.run(pass.infer);
    const std::vector<float> found = executor.read(pass.outputs);
    const std::vector<double> expected = plain.outputs();
    ASSERT_EQ(found.size(), expected.size());
    for (size_t index = 0; index < found.size(); ++index)
      ASSERT_NEAR(found[index], expected[index], 1e-4 * (1 + std::abs(expected[index])));
  }

  static void check_gradient(reference::PlainNetwork& plain, int layer, const LayerWeights& before,
                             const LayerWeights& after, Random& random) {
    LayerWeights direction;
    double along = 0;
    double squares = 0;
    for (const auto block : trained_blocks) {
      for (size_t index = 0; index < (before.*block).size(); ++index) {
        const double gradient = (before.*block)[index] - (after.*block)[index];
        along += gradient * (direction.*block).emplace_back(random.uniform(-1, 1));
        squares += gradient * gradient;
      }
    }
    EXPECT_NEAR(along, plain.derivative(layer, direction), 1e-3 * (0.1 + std::sqrt(squares)));
  }
};
RUN_ON_EACH_DEVICE(Networks);

TEST(RandomNetworks, HaveEveryKindOfLayer) {
  std::set<size_t> kinds;
  int sharing = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    for (const Layer& layer : random_network(seed, 14).layers) {
      kinds.insert(layer.operation.index());
      sharing += layer.shares_with ? 1 : 0;
    }
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Operation>);
  EXPECT_GT(sharing, 5);
}

TEST_P(Networks, RandomGraphsGiveTheReferencesAnswersLossAndGradients) {
  for (uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    check(seed);
  }
}

}  // namespace
}  // namespace snugnet::testing
