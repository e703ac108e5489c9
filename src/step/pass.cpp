#include "step/pass.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace snugnet {

Pass::Pass(Step& step, const Network& network, const PassSpec& spec)
    : step_(step),
      network_(network),
      spec_(spec),
      storage_(step, network, spec.size, spec.images, spec.training),
      gradients_(*this),
      wanted_(network) {
  for (int index = spec.frozen_layers; spec.training && index < network.layer_count(); ++index) {
    const bool learns_through =
        std::ranges::any_of(network.layers[index].inputs, [&](TensorId input) { return wants_gradient(input); });
    wanted_[index] = step.parameters[index].values || learns_through ? 1 : 0;
  }
}

TrainingPass Pass::build_training() {
  const Shape truth_list = {spec_.max_boxes * static_cast<Bytes>(sizeof(Truth)), 1, 1};
  truths_ = step_.add_tensor({Role::input, Lifetime::input}, DataType::uint8, spec_.images, truth_list);
  loss_ = step_.add_vector({Role::activation, Lifetime::output}, DataType::fp32, 1);
  emit(kernel::Clear{loss_});
  const View images = load_images();
  run_layers();
  return {spec_.size, spec_.frozen_layers, finish("training"), {}, images, truths_, loss_};
}

InferencePass Pass::build_inference() {
  const Shapes shapes = infer_shapes(network_, spec_.size);
  int64_t length = 0;
  for (const int head : network_.heads()) {
    length += checked_product({shapes[head].channels, shapes[head].height, shapes[head].width});
  }
  boxes_ = step_.add_tensor({Role::activation, Lifetime::output}, DataType::fp32, spec_.images, {length, 1, 1});
  const View images = load_images();
  run_layers();
  return {finish("inference"), images, boxes_};
}

View Pass::load_images() {
  const Shape shape = {network_.input.channels, spec_.size.height, spec_.size.width};
  const View bytes = step_.add_tensor({Role::input, Lifetime::input}, DataType::uint8, spec_.images, shape);
  emit(kernel::LoadImages{bytes, storage_.home(network_input)});
  return bytes;
}

void Pass::run_layers() {
  std::vector<Backward> tape;
  for (layer_ = 0; layer_ < network_.layer_count(); ++layer_) {
    tape.push_back(lower(*this, network_.layers[layer_].operation));
  }
  if (spec_.training) routine_.forward_calls = routine_.calls.size();
  for (layer_ = network_.layer_count() - 1; spec_.training && layer_ >= 0; --layer_) {
    const bool is_head = std::holds_alternative<YoloHead>(network_.layers[layer_].operation);
    if (is_head || !gradients_.terms(layer_).empty()) tape[layer_]();
    gradients_.release(layer_);
  }
}

RoutineId Pass::finish(std::string_view purpose) {
  routine_.name = fmt::format("{} at {}x{}", purpose, spec_.size.width, spec_.size.height);
  return step_.add_routine(std::move(routine_));
}

View Pass::tensor_like(const View& model, Role role, std::optional<DataType> type) {
  return step_.add_tensor({role, Lifetime::local, 0, layer_}, type.value_or(model.type), model.images, model.shape);
}

View Pass::float_vector(int64_t length) {
  return step_.add_vector({Role::activation, Lifetime::local, 0, layer_}, DataType::fp32, length);
}

View Pass::take_boxes(int64_t length) {
  boxes_taken_ += length;
  return boxes_.channels(boxes_taken_ - length, length);
}

}  // namespace snugnet
