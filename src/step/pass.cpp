#include "step/pass.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace snugnet {

namespace {

PerTensor<bool> wanted_gradients(const Network& network, const PassSpec& spec) {
  PerTensor<bool> wanted(network);
  const auto trains = [&](ParameterId id) { return network.parameters[id].trains_from <= spec.phase; };
  const auto wants = [&](TensorId input) -> bool { return wanted[input]; };
  for (TensorId node = 0; spec.training && node < network.node_count(); ++node) {
    const Node& own = network.nodes[node];
    const auto* input = network.get_if<Input>(node);
    const auto* strided = network.get_if<Strided>(node);
    if (strided != nullptr && std::ranges::none_of(strided->loops, &Loop::is_differentiable)) continue;
    wanted[node] = (input != nullptr && input->wants_gradient) || std::ranges::any_of(own.parameters, trains) ||
                   std::ranges::any_of(own.reads(), wants);
  }
  return wanted;
}

}  // namespace

Pass::Pass(Step& step, const Network& network, const PassSpec& spec)
    : step_(step),
      network_(network),
      spec_(spec),
      storage_(step, network, spec.size, spec.images, spec.training),
      gradients_(*this),
      shapes_(infer_shapes(network, spec.size)),
      order_(fuse(network, shapes_)),
      wanted_(wanted_gradients(network, spec)),
      fusion_(network, order_, storage_, wanted_, step.target) {}

TrainingPass Pass::build_training() {
  if (const std::vector<TensorId> heads = network_.heads(); !heads.empty()) {
    const bool boxes = targets_of(network_.nodes[heads.front()].operation) == Targets::boxes;
    const int64_t length =
        boxes ? spec_.max_boxes * static_cast<Bytes>(sizeof(TargetBox)) : output_count(heads.front());
    targets_ = step_.add_tensor({Role::input, Lifetime::input}, boxes ? DataType::uint8 : DataType::fp32, spec_.images,
                                {length, 1, 1});
  }
  loss_ = step_.add_vector({Role::activation, Lifetime::output}, DataType::fp32, 1);
  emit(kernel::Clear{loss_});
  const View images = load_images();
  lower_all();
  return {spec_.size, spec_.phase, finish("training"), {}, images, loss_, targets_};
}

InferencePass Pass::build_inference() {
  int64_t length = 0;
  for (const TensorId head : network_.heads()) length += output_count(head);
  if (length > 0)
    outputs_ = step_.add_tensor({Role::activation, Lifetime::output}, DataType::fp32, spec_.images, {length, 1, 1});
  const View images = load_images();
  lower_all();
  return {finish("inference"), images, outputs_};
}

GuestPass Pass::build_guest() {
  guest_.emplace();
  lower_all();
  guest().routine = finish("a guest's pass");
  return guest();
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
                                 : kernel::LoadScaled{scaling.lines(), bytes, moments, y});
  return bytes;
}

void Pass::lower_all() {
  std::vector<Backward> tape;
  for (const Fused& fused : order_) {
    current_ = &fused;
    tape.push_back(lower(*this));
  }
  current_ = nullptr;
  if (!handover_.outputs.empty()) emit(handover_);
  const bool has_gradients = std::ranges::any_of(handover_.gradients, &View::operator bool);
  if (!spec_.training || (guest_ && !has_gradients)) return;
  routine_.forward_calls = routine_.calls.size();
  if (guest_) add_vector_gradients();
  for (; !tape.empty(); tape.pop_back()) {
    current_ = &order_[tape.size() - 1];
    const TensorId output = current_->output;
    if (ends_branch(network_.nodes[output].operation) || !gradients_.terms(output).empty()) tape.back()();
    gradients_.release(output);
  }
}

void Pass::add_vector_gradients() {
  std::map<ParameterId, int64_t> starts;
  int64_t length = 0;
  for (ParameterId id = 0; id < std::ssize(network_.parameters); ++id) {
    const Parameter& parameter = network_.parameters[id];
    if (parameter.kind == Parameter::Kind::weight || parameter.trains_from > spec_.phase) continue;
    starts[id] = std::exchange(length, length + round_up(step_.parameters[id].view.elements(), 4));
  }
  if (length == 0) return;
  const View all = step_.add_vector({Role::gradient, Lifetime::output}, DataType::fp32, length);
  emit(kernel::Clear{all});
  for (const auto& [id, start] : starts)
    guest().parameter_gradients[id] = all.range(start, step_.parameters[id].view.elements());
}

View Pass::value_of(TensorId node, Parameter::Kind kind) const {
  const std::optional<ParameterId> id = network_.parameter_of(node, kind);
  return id ? step_.parameters[*id].view : View{};
}

View Pass::gradient_of(TensorId node, Parameter::Kind kind) {
  const std::optional<ParameterId> id = network_.parameter_of(node, kind);
  if (!id || !spec_.training || network_.parameters[*id].trains_from > spec_.phase) return {};
  const PlacedParameter& placed = step_.parameters[*id];
  if (!guest_) return placed.part_of(step_.buckets[placed.bucket].gradient);
  // A weight's takes its room only now, when the activations of the later layers have gone.
  View& total = guest_->parameter_gradients[*id];
  if (!total) {
    total = step_.add_vector({Role::gradient, Lifetime::output, 0, layer()}, DataType::fp32, placed.view.elements());
    emit(kernel::Clear{total, kernel::StreamId::weights});
  }
  return total;
}

RoutineId Pass::finish(std::string_view purpose) {
  routine_.name = fmt::format("{} at {}x{}", purpose, spec_.size.width, spec_.size.height);
  return step_.add_routine(std::move(routine_));
}

View Pass::tensor_like(const View& model, Role role, std::optional<DataType> type) {
  return step_.add_tensor({role, Lifetime::local, 0, layer()}, type.value_or(model.type), model.images, model.shape);
}

View Pass::result_like(const View& model) {
  return step_.add_tensor({Role::gradient, Lifetime::output, 0, layer()}, model.type, model.images, model.shape);
}

View Pass::float_vector(int64_t length, Role role) {
  return step_.add_vector({role, Lifetime::local, 0, layer()}, DataType::fp32, length);
}

kernel::PartialSums Pass::partial_sums(const View& x, int shares) { return step_.add_partial_sums(x, shares, layer()); }

kernel::Activated Pass::activated(TensorId tensor) {
  const auto found = deferred_.find(tensor);
  return found != deferred_.end() ? found->second : kernel::Activated{storage_.home(tensor)};
}

void Pass::add_gradient(TensorId tensor, const std::function<Kernel(const View&)>& make) {
  if (!wants_gradient(tensor)) return;
  const View term = tensor_like(storage_.home(tensor), Role::gradient);
  emit(make(term));
  gradients_.add(tensor, term);
}

int64_t Pass::output_count(TensorId head) const {
  const Shape shape = shapes_[head];
  const auto* yolo = network_.get_if<YoloHead>(head);
  if (yolo == nullptr) return values_in(shape);
  const YoloGrid grid = yolo->grid(shape.size(), spec_.size);
  return checked_product({grid.slots_per_image(), grid.values_per_box()});
}

View Pass::take_outputs() {
  const int64_t length = output_count(current_->lead);
  outputs_taken_ += length;
  return outputs_.channels(outputs_taken_ - length, length);
}

}  // namespace snugnet
