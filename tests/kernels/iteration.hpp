#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "maths/random.hpp"
#include "plan/planner.hpp"
#include "reference/network.hpp"
#include "support/networks.hpp"
#include "support/random_network.hpp"
#include "support/trained_weights.hpp"

namespace snugnet::testing {

/// A third of the networks have some of their parameters frozen, for good or for the first iteration.
inline Network drawn_network(uint64_t seed) {
  Network network = seed % 5 == 4 ? random_network_without_loss(seed, 14) : random_network(seed, 14);
  const auto chosen = [&](const Parameter& parameter) {
    return seed % 3 == 0 &&
           Random(seed, Draw::generated_data, parameter.layer, static_cast<int>(parameter.kind)).coin();
  };
  return with_frozen(std::move(network), chosen, seed % 6 == 0 ? never : 2);
}

inline std::vector<float> drawn_values(size_t count, Random& random) {
  std::vector<float> values(count);
  for (float& value : values) value = random.uniform(-1, 1);
  return values;
}

inline Weights lively_weights(const Network& network, Random& random) {
  Weights weights = initial_weights(network, random.bits());
  for (size_t id = 0; id < weights.values.size(); ++id) {
    if (network.parameters[id].kind == Parameter::Kind::weight) continue;
    for (float& value : weights.values[id]) value += random.uniform(-0.3F, 0.3F);
  }
  return weights;
}

/// With this rate, and no momentum or decay, an update subtracts exactly the gradient. Heads have targets for two
/// images.
inline reference::MiniBatch random_batch(const Network& network, int64_t images, Random& random) {
  reference::MiniBatch batch = {images, std::vector<uint8_t>(images * values_in(network.input))};
  for (uint8_t& pixel : batch.pixels) pixel = random.below(256);
  batch.targets = {{{0.3F, 0.6F, 0.3F, 0.4F}, 0}, {{0.7F, 0.2F, 0.6F, 0.4F}, 1}, {{0.45F, 0.55F, 0.2F, 0.3F}, 1}, {}};
  batch.outputs = {0.25F, 0, 0.75F, 0, 0, 1, 0, 0};
  batch.scalars = {3, 1, 0, static_cast<float>(images)};
  const Shapes shapes = infer_shapes(network);
  for (TensorId node = 0; node < network.node_count(); ++node) {
    if (network.get_if<Output>(node) != nullptr)
      batch.output_gradients.push_back(drawn_values(images * values_in(shapes[node]), random));
  }
  return batch;
}

inline void expect_near(const std::vector<float>& found, const std::vector<double>& expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (size_t index = 0; index < found.size(); ++index)
    ASSERT_NEAR(found[index], expected[index], 1e-4 * (1 + std::abs(expected[index])));
}

/// Takes the caller's turn at the routine's handover, if it has one.
inline void run_through(Executor& executor, RoutineId routine, reference::PlainNetwork& plain,
                        const reference::MiniBatch& batch) {
  executor.run(routine);
  const kernel::Handover* handover = handover_of(executor.step().routines[static_cast<size_t>(routine)]);
  const std::vector<std::vector<double>> expected = plain.plain_outputs();
  ASSERT_EQ(handover != nullptr ? handover->outputs.size() : 0, expected.size());
  if (handover == nullptr) return;
  for (size_t index = 0; index < expected.size(); ++index) {
    expect_near(executor.read(handover->outputs[index]), expected[index]);
    if (const View& gradient = handover->gradients[index]) executor.write(gradient, batch.output_gradients[index]);
  }
  executor.resume(routine);
}

/// One iteration on a device, with its outputs and loss checked on the way.
class Iteration {
 public:
  using MakePlan = std::function<Plan(Step, Costs&)>;

  Iteration(Backend& backend, const Network& network, uint64_t seed, const MakePlan& make = make_plan,
            int64_t images = 2)
      : network_(network),
        random_(seed, Draw::weights),
        before_(lively_weights(network, random_)),
        after_(before_),
        batch_(random_batch(network, images, random_)),
        plain_(network, before_, batch_, true) {
    Target target = backend.target(DataType::fp32);
    if (seed % 2 == 0) target.channel_multiple = 8;
    if (seed % 4 == 3) target.fuses = {};
    if (seed % 4 < 2 && backend.device().id == "cpu") target.fuses = [](const auto&) { return true; };
    const Model model = {network, {.mini_batch = images, .max_boxes = 2, .optimiser = {0, 0}}};
    Executor executor(backend, make(training_step(model, target), backend));
    executor.rehearse();
    upload_weights(executor, before_);
    infer(executor, reference::PlainNetwork(network, before_, batch_, false));
    train(executor, executor.step().pass_for(network.input.size(), 1));
    download_weights(executor, after_);
  }

  bool changed(ParameterId id) const { return after_.values[id] != before_.values[id]; }

  std::vector<double> gradient(ParameterId id) const {
    std::vector<double> values;
    for (size_t index = 0; index < before_.values[id].size(); ++index)
      values.push_back(double{before_.values[id][index]} - after_.values[id][index]);
    return values;
  }

  void check_gradient_along(ParameterId id, std::span<const float> direction, double tolerance) {
    const std::vector<double> found = gradient(id);
    const double along = std::inner_product(found.begin(), found.end(), direction.begin(), 0.0);
    // Rounding goes by the whole layer: a bias before batch norm has no gradient, but a sum that cancels.
    double squares = 0;
    for (const ParameterId other : network_.parameters_of_layer(network_.parameters[id].layer)) {
      if (network_.parameters[other].is_statistic()) continue;
      for (const double value : gradient(other)) squares += value * value;
    }
    EXPECT_NEAR(along, plain_.derivative(id, direction), tolerance * (0.1 + std::sqrt(squares)));
  }

  void check_gradient(ParameterId id) {
    check_gradient_along(id, drawn_values(before_.values[id].size(), random_), 1e-3);
  }

  void check_every_gradient() {
    for (ParameterId id = 0; id < std::ssize(network_.parameters); ++id) {
      const Parameter& parameter = network_.parameters[id];
      SCOPED_TRACE(parameter.name);
      if (parameter.trains_from == 1) {
        check_gradient(id);
      } else if (!parameter.is_statistic()) {
        EXPECT_FALSE(changed(id));
      }
    }
  }

  const Weights& weights() const { return after_; }

 private:
  void infer(Executor& executor, reference::PlainNetwork expected) const {
    const InferencePass& pass = executor.step().inference;
    executor.upload(pass.images, batch_.pixels.data());
    run_through(executor, pass.infer, expected, batch_);
    if (pass.outputs) expect_near(executor.read(pass.outputs), expected.outputs());
  }

  void train(Executor& executor, const TrainingPass& pass) {
    executor.upload(executor.step().scalars, &batch_.scalars);
    executor.upload(pass.images, batch_.pixels.data());
    if (pass.targets) {
      const bool boxes = pass.targets.type != DataType::fp32;
      executor.upload(pass.targets, boxes ? static_cast<const void*>(batch_.targets.data()) : batch_.outputs.data());
    }
    run_through(executor, pass.learn, plain_, batch_);
    EXPECT_NEAR(executor.read(pass.loss).front(), plain_.loss(), 1e-4 * plain_.loss());
    executor.run(pass.update);
  }

  const Network& network_;
  Random random_;
  Weights before_, after_;
  reference::MiniBatch batch_;
  reference::PlainNetwork plain_;
};

}  // namespace snugnet::testing
