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
  const bool boxes = network_.task() == Task::detection;
  const int64_t length =
      boxes ? spec_.max_boxes * static_cast<Bytes>(sizeof(TargetBox)) : output_count(network_.heads()[0]);
  targets_ = step_.add_tensor({Role::input, Lifetime::input}, boxes ? DataType::uint8 : DataType::fp32, spec_.images,
                              {length, 1, 1});
  loss_ = step_.add_vector({Role::activation, Lifetime::output}, DataType::fp32, 1);
  emit(kernel::Clear{loss_});
  const View images = load_images();
  run_layers();
  return {spec_.size, spec_.frozen_layers, finish("training"), {}, images, targets_, loss_};
}

InferencePass Pass::build_inference() {
  int64_t length = 0;
  for (const int head : network_.heads()) length += output_count(head);
  outputs_ = step_.add_tensor({Role::activation, Lifetime::output}, DataType::fp32, spec_.images, {length, 1, 1});
  const View images = load_images();
  run_layers();
  return {finish("inference"), images, outputs_};
}

View Pass::load_images() {
  const Shape shape = {network_.input.channels, spec_.size.height, spec_.size.width};
  const View bytes = step_.add_tensor({Role::input, Lifetime::input}, DataType::uint8, spec_.images, shape);
  const InputScaling& scaling = network_.scaling;
  View moments;
  if (scaling.standardised) {
    moments = step_.add_tensor({Role::input}, DataType::fp32, spec_.images, {2 * shape.channels, 1, 1});
    emit(kernel::ImageMoments{bytes, moments});
  }
  const View y = storage_.home(network_input);
  emit(scaling == InputScaling{} ? Kernel(kernel::LoadImages{bytes, y})
                                 : kernel::LoadScaled{{scaling.gain, scaling.offset}, bytes, moments, y});
  return bytes;
}

void Pass::run_layers() {
  std::vector<Backward> tape;
  for (layer_ = 0; layer_ < network_.layer_count(); ++layer_) {
    tape.push_back(lower(*this, network_.layers[layer_].operation));
  }
  if (spec_.training) routine_.forward_calls = routine_.calls.size();
  for (layer_ = network_.layer_count() - 1; spec_.training && layer_ >= 0; --layer_) {
    const bool is_head = task_of(network_.layers[layer_].operation).has_value();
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

View Pass::float_vector(int64_t length, Role role) {
  return step_.add_vector({role, Lifetime::local, 0, layer_}, DataType::fp32, length);
}

void Pass::add_gradient(TensorId tensor, const std::function<Kernel(const View&)>& make) {
  if (!wants_gradient(tensor)) return;
  const View term = tensor_like(storage_.home(tensor), Role::gradient);
  emit(make(term));
  gradients_.add(tensor, term);
}

int64_t Pass::output_count(int head) const {
  const Shape shape = infer_shapes(network_, spec_.size)[head];
  const auto* yolo = std::get_if<YoloHead>(&network_.layers[head].operation);
  if (yolo == nullptr) return values_in(shape);
  const YoloGrid grid = yolo->grid(shape.size(), spec_.size);
  return checked_product({grid.slots_per_image(), grid.values_per_box()});
}

View Pass::take_outputs() {
  const int64_t length = output_count(layer_);
  outputs_taken_ += length;
  return outputs_.channels(outputs_taken_ - length, length);
}

}  // namespace snugnet
