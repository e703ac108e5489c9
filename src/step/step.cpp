#include "step/step.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "step/parameters.hpp"
#include "step/pass.hpp"

namespace snugnet {
namespace {

Kernel update_of(const Step& step, const Recipe& recipe, const Bucket& bucket) {
  const Optimiser& optimiser = recipe.optimiser;
  const float decay = bucket.group.decay.value_or(optimiser.decay);
  const auto batch = static_cast<float>(recipe.batch());
  if (optimiser.method == Method::sgd) {
    return kernel::SgdStep{.rule = {optimiser.momentum, decay, batch, bucket.group.rate_scale},
                           .decaying = bucket.decaying,
                           .scalars = step.scalars,
                           .loss_scale = step.loss_scale,
                           .values = bucket.values,
                           .velocity = bucket.velocity,
                           .gradient = step.loss_scale ? bucket.gradient : View{},
                           .working = bucket.working,
                           .remainders = bucket.remainders};
  }
  // Gradients are sums over the batch.
  const bool decoupled = optimiser.method == Method::adamw;
  return kernel::AdamStep{.rule = {.beta1 = optimiser.beta1,
                                   .beta2 = optimiser.beta2,
                                   .epsilon = decoupled ? optimiser.epsilon * batch : optimiser.epsilon,
                                   .decay = decoupled ? 0 : decay * batch,
                                   .rate_scale = bucket.group.rate_scale,
                                   .decoupled_decay = decoupled ? decay : 0,
                                   .trains_from = bucket.trains_from},
                          .decaying = bucket.decaying,
                          .scalars = step.scalars,
                          .loss_scale = step.loss_scale,
                          .values = bucket.values,
                          .mean = bucket.velocity,
                          .squares = bucket.squares,
                          .gradient = bucket.gradient,
                          .working = bucket.working,
                          .remainders = bucket.remainders};
}

void check_parameters_fit(const Network& network, Size size) {
  const Shapes shapes = infer_shapes(network, size);
  for (TensorId node = 0; node < network.node_count(); ++node) {
    if (parameters_fit(network, shapes, node)) continue;
    const int layer = network.nodes[node].layer;
    throw InputError(network.layers[layer].origin,
                     fmt::format("the weights of {} fit one size of image, and training also draws {}x{}",
                                 network.describe(layer), size.width, size.height),
                     "Train at one size, with --set random=0, or put a global average pool before this layer.");
  }
}

Routine update_routine(const Step& step, const Recipe& recipe, int64_t phase) {
  Routine routine = {"update"};
  for (const Bucket& bucket : step.buckets) {
    if (bucket.trains_from > phase) continue;
    routine.calls.push_back({update_of(step, recipe, bucket), bucket.layer});
    if (bucket.average)
      routine.calls.push_back(
          {kernel::Ema{step.scalars, bucket.values, bucket.average, bucket.working, bucket.remainders}, bucket.layer});
  }
  if (step.loss_scale) routine.calls.push_back({kernel::AdjustLossScale{step.loss_scale}});
  return routine;
}

}  // namespace

const TrainingPass& Step::pass_for(Size size, int64_t iteration) const {
  const auto pass = std::ranges::find_if(
      training, [&](const TrainingPass& planned) { return planned.size == size && planned.phase <= iteration; });
  ensure(pass != training.end(), "every size and phase of training was planned");
  return *pass;
}

View Step::add_tensor(Buffer buffer, DataType type, int64_t images, const Shape& shape) {
  buffer.bytes = checked_product({images, shape.height, shape.width, shape.channels, size_of(type)});
  buffer.images = images;
  buffer.rows = shape.height;
  buffers.push_back(buffer);
  return {static_cast<BufferId>(buffers.size() - 1), 0, type, images, shape, shape.channels};
}

View Step::add_vector(const Buffer& buffer, DataType type, int64_t length) {
  return add_tensor(buffer, type, 1, {length, 1, 1});
}

kernel::PartialSums Step::add_partial_sums(const View& x, int shares, int layer) {
  const Bytes bytes = 2 * target.sum_bytes * shares * round_up(x.shape.channels, kernel::PartialSums::channel_multiple);
  return {add_vector({Role::workspace, Lifetime::local, 0, layer}, DataType::uint8, bytes), shares, x.pixels()};
}

RoutineId Step::add_routine(Routine routine) {
  routines.push_back(std::move(routine));
  return static_cast<RoutineId>(routines.size() - 1);
}

Step training_step(const Model& model, const Target& target) {
  const auto& [network, recipe] = model;
  Step step = {target};
  step.subdivisions = recipe.subdivisions;
  place_parameters(step, network, recipe.optimiser);
  step.scalars = step.add_vector({Role::optimiser, Lifetime::run}, DataType::uint8, sizeof(StepScalars));
  if (scales_loss(target)) {
    step.loss_scale = step.add_vector({Role::optimiser, Lifetime::run}, DataType::uint8, sizeof(LossScale));
  }

  std::vector<int64_t> phases = network.phases();
  std::ranges::reverse(phases);
  for (const int64_t phase : phases) {
    const RoutineId update = step.add_routine(update_routine(step, recipe, phase));
    for (const Size size : recipe.training_sizes(network.input.size())) {
      check_parameters_fit(network, size);
      const PassSpec spec = {size, recipe.mini_batch, true, phase, recipe.max_boxes, recipe.batch()};
      TrainingPass& pass = step.training.emplace_back(Pass(step, network, spec).build_training());
      pass.update = update;
    }
  }
  step.inference = Pass(step, network, {network.input.size(), recipe.mini_batch}).build_inference();
  return step;
}

Step inference_step(const Network& network, int64_t images, const Target& target) {
  Step step = {target};
  place_parameters(step, network, std::nullopt);
  step.inference = Pass(step, network, {network.input.size(), images}).build_inference();
  return step;
}

Step guest_step(const Network& network, const Target& target) {
  Step step = {target};
  place_parameters(step, network, std::nullopt);
  step.scalars = step.add_vector({Role::optimiser, Lifetime::run}, DataType::uint8, sizeof(StepScalars));
  step.guest = Pass(step, network, {.size = network.input.size(), .training = true}).build_guest();
  return step;
}

}  // namespace snugnet
