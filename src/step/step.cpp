#include "step/step.hpp"

#include <algorithm>
#include <set>

#include "step/parameters.hpp"
#include "step/pass.hpp"

namespace snugnet {
namespace {

View working_copy(const Parameters& parameters) { return is_half(parameters.kernel.type) ? parameters.kernel : View{}; }

Kernel update_of(const Step& step, const Recipe& recipe, const Layer& layer, const Parameters& parameters) {
  const Optimiser& optimiser = recipe.optimiser;
  const float decay = layer.decay.value_or(optimiser.decay);
  const auto batch = static_cast<float>(recipe.batch());
  if (optimiser.method == Method::sgd) {
    return kernel::SgdStep{.rule = {optimiser.momentum, decay, batch, layer.learning_rate_scale},
                           .decaying = parameters.kernel.elements(),
                           .scalars = step.scalars,
                           .loss_scale = step.loss_scale,
                           .values = parameters.values,
                           .velocity = parameters.velocity,
                           .gradient = step.loss_scale ? parameters.gradient : View{},
                           .working = working_copy(parameters)};
  }
  return kernel::AdamStep{.rule = {optimiser.mean_momentum, optimiser.squares_momentum, optimiser.epsilon,
                                   decay * batch, layer.learning_rate_scale},
                          .decaying = parameters.kernel.elements(),
                          .scalars = step.scalars,
                          .loss_scale = step.loss_scale,
                          .values = parameters.values,
                          .mean = parameters.velocity,
                          .squares = parameters.squares,
                          .gradient = parameters.gradient,
                          .working = working_copy(parameters)};
}

Routine update_routine(const Step& step, const Model& model, int frozen_layers) {
  Routine routine = {"update"};
  for (int layer = frozen_layers; layer < model.network.layer_count(); ++layer) {
    const Parameters& parameters = step.parameters[layer];
    if (!parameters.values || parameters.shared) continue;
    routine.calls.push_back({update_of(step, model.recipe, model.network.layers[layer], parameters), layer});
    if (!parameters.average) continue;
    routine.calls.push_back(
        {kernel::Ema{step.scalars, parameters.values, parameters.average, working_copy(parameters)}, layer});
  }
  if (step.loss_scale) routine.calls.push_back({kernel::AdjustLossScale{step.loss_scale}});
  return routine;
}

}  // namespace

const TrainingPass& Step::pass_for(Size size, int frozen_layers) const {
  const auto pass = std::ranges::find_if(training, [&](const TrainingPass& planned) {
    return planned.size == size && planned.frozen_layers == frozen_layers;
  });
  ensure(pass != training.end(), "every size and phase of training was planned");
  return *pass;
}

View Step::add_tensor(Buffer buffer, DataType type, int64_t images, const Shape& shape) {
  buffer.bytes = checked_product({images, shape.height, shape.width, shape.channels, size_of(type)});
  buffers.push_back(buffer);
  return {static_cast<BufferId>(buffers.size() - 1), 0, type, images, shape, shape.channels};
}

View Step::add_vector(const Buffer& buffer, DataType type, int64_t length) {
  return add_tensor(buffer, type, 1, {length, 1, 1});
}

RoutineId Step::add_routine(Routine routine) {
  routines.push_back(std::move(routine));
  return static_cast<RoutineId>(routines.size() - 1);
}

Step training_step(const Model& model, const Target& target) {
  const auto& [network, recipe] = model;
  const int fixed_layers = recipe.frozen_layers(INT64_MAX);
  Step step = {target};
  add_parameters(step, network, fixed_layers, recipe.optimiser);
  step.scalars = step.add_vector({Role::optimiser, Lifetime::run}, DataType::uint8, sizeof(StepScalars));
  if (scales_loss(target)) {
    step.loss_scale = step.add_vector({Role::optimiser, Lifetime::run}, DataType::uint8, sizeof(LossScale));
  }

  std::set<int> phases = {recipe.frozen_layers(1)};
  for (const Freeze& freeze : recipe.freezes) {
    if (freeze.until > 0) phases.insert(recipe.frozen_layers(freeze.until));
  }
  for (const int frozen_layers : phases) {
    const RoutineId update = step.add_routine(update_routine(step, model, frozen_layers));
    for (const Size size : recipe.training_sizes(network.input.size())) {
      const PassSpec spec = {size,           recipe.mini_batch, true, frozen_layers, recipe.max_boxes,
                             recipe.batch(), recipe.bn_momentum};
      TrainingPass& pass = step.training.emplace_back(Pass(step, network, spec).build_training());
      pass.update = update;
    }
  }
  step.inference = Pass(step, network, {network.input.size(), recipe.mini_batch}).build_inference();
  return step;
}

Step inference_step(const Network& network, int64_t images, const Target& target) {
  Step step = {target};
  add_parameters(step, network, network.layer_count());
  step.inference = Pass(step, network, {network.input.size(), images}).build_inference();
  return step;
}

}  // namespace snugnet
