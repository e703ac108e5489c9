#include "forecast/layer_allocations.hpp"

namespace snugnet {
namespace {

using enum LayerKind;
using enum Allocation::Kind;

constexpr Bytes value_bytes = 4;

int64_t weight_values(const OutlineLayer& layer, const LayerShapes& shapes) {
  const int64_t window = layer.window.height * layer.window.width;
  const auto sources = std::ssize(layer.sources) + 1;
  switch (layer.kind) {
    case convolutional:
    case deconvolutional: return checked_product({layer.channels, shapes.input.channels / layer.groups, window});
    case local: return checked_product({values_in(shapes.output), shapes.input.channels, window});
    case connected: return checked_product({values_in(shapes.input), layer.channels});
    case implicit: return values_in(shapes.output);
    case shortcut:
      if (layer.weighting == OutlineLayer::Weighting::none) return 0;
      return layer.weighting == OutlineLayer::Weighting::each_channel ? sources * shapes.output.channels : sources;
    default: return 0;
  }
}

/// Lists one layer's allocations.
class Lister {
 public:
  Lister(const OutlineLayer& layer, const LayerShapes& shapes, const Making& making)
      : layer_(layer),
        shapes_(shapes),
        making_(making),
        pjreddie_(making.run.fork == Fork::pjreddie),
        tensor_(checked_product({making.images, values_in(shapes.output)})),
        weight_values_(weight_values(layer, shapes)),
        channels_(shapes.output.channels) {}

  std::vector<Allocation> list() && {
    add_layer();
    return std::move(list_);
  }

 private:
  void add(Allocation::Kind kind, int64_t values, int times = 1) {
    if (values > 0) list_.insert(list_.end(), times, {kind, values * value_bytes});
  }

  void add_if_trained(Allocation::Kind kind, int64_t values, int times = 1) {
    if (making_.trained) add(kind, values, times);
  }

  void add_output_and_delta() {
    add(output, tensor_);
    add(delta, tensor_);
  }

  void add_weights_and_updates(int64_t values, bool updated) {
    add(weights, values);
    if (updated) add(updates, values);
  }

  void add_adam() {
    add(updates, weight_values_, 2);
    add(updates, channels_, 4);
  }

  /// Without cuDNN batch norm keeps its normalised input too, as pjreddie's always does.
  bool keeps_normalised() const { return pjreddie_ || making_.run.build == Build::plain; }

  void add_batch_norm_vectors(int when_trained, int otherwise) {
    add(weights, channels_, otherwise);
    add_if_trained(updates, channels_, when_trained - otherwise);
  }

  void add_convolution() {
    // A resize does not ask whether the layer is frozen.
    const bool keeps_inputs = making_.trained || making_.resizing;
    if (layer_.smooth_activation && keeps_inputs) add(saved, tensor_);
    if (layer_.deformed) add(weights, weight_values_);
    if (making_.adam) add_adam();
    if (!layer_.shares_weights) {
      add_weights_and_updates(weight_values_, making_.trained);
      if (making_.run.build == Build::half) add_weights_and_updates(weight_values_ / 2 + 1, making_.trained);
      add_weights_and_updates(channels_, making_.trained);
    }
    add(output, tensor_);
    add_if_trained(delta, tensor_);
    if (layer_.binary) add(weights, weight_values_);
    if (layer_.xnor) {
      add(weights, weight_values_);
      if (!pjreddie_) add(weights, channels_);
      add(other_activation, checked_product({making_.images, values_in(shapes_.input)}));
    }
    if (layer_.batch_norm) {
      if (!layer_.shares_weights) add_batch_norm_vectors(!pjreddie_ && keeps_normalised() ? 10 : 8, 3);
      if (keeps_inputs) add(saved, tensor_);
      if (keeps_inputs && keeps_normalised()) add(other_activation, tensor_);
    }
    if (layer_.excited) add(other_activation, tensor_ / channels_, 2);
  }

  void add_connected() {
    add_weights_and_updates(weight_values_, true);
    add_weights_and_updates(channels_, true);
    if (making_.adam && pjreddie_) add_adam();
    add_output_and_delta();
    if (!layer_.batch_norm) return;
    add(weights, channels_, 8);
    add(saved, tensor_);
    add(other_activation, tensor_);
  }

  void add_local() {
    add_weights_and_updates(weight_values_, true);
    add_weights_and_updates(values_in(shapes_.output), true);
    if (!pjreddie_) add(weights, weight_values_ / channels_);  // its own unrolled image
    add_output_and_delta();
  }

  void add_batch_norm() {
    add(output, tensor_);
    add_if_trained(delta, tensor_);
    add_batch_norm_vectors(10, 6);
    add_if_trained(saved, tensor_);
    if (keeps_normalised()) add_if_trained(other_activation, tensor_);
  }

  void add_shortcut() {
    if (layer_.smooth_activation) add(saved, tensor_);
    add_weights_and_updates(weight_values_, making_.trained);
    add_if_trained(delta, tensor_);
    add(output, tensor_);
    if (pjreddie_) return;
    // Tables of the sources' sizes, outputs and deltas.
    add(weights, std::ssize(layer_.sources));
    add(weights, 2 * std::ssize(layer_.sources), 2);
  }

  void add_layer() {
    switch (layer_.kind) {
      case convolutional:
      case deconvolutional: return add_convolution();
      case connected: return add_connected();
      case local: return add_local();
      case batchnorm: return add_batch_norm();
      case shortcut: return add_shortcut();
      case empty: return;
      case dropout: return add(other_activation, tensor_);
      case crop: add(output, tensor_); return add(other_activation, 8 * making_.images);
      case maxpool: add_if_trained(other_activation, tensor_); [[fallthrough]];
      case local_avgpool: add_if_trained(delta, tensor_); return add(output, tensor_);
      case implicit: add_weights_and_updates(weight_values_, true); break;
      case lrn: add(other_activation, tensor_, 2); break;
      case l2norm:
      case logistic:
      case softmax: add(other_activation, tensor_); break;
      case yolo: add(other_activation, pjreddie_ ? 0 : tensor_); break;
      default: break;
    }
    add_output_and_delta();
  }

  const OutlineLayer& layer_;
  const LayerShapes& shapes_;
  const Making& making_;
  bool pjreddie_;
  int64_t tensor_;
  int64_t weight_values_;
  int64_t channels_;
  std::vector<Allocation> list_;
};

}  // namespace

Role Allocation::role() const {
  switch (kind) {
    case weights: return Role::weights;
    case updates: return Role::optimiser;
    case delta: return Role::gradient;
    case input: return Role::input;
    case workspace: return Role::workspace;
    default: return Role::activation;
  }
}

std::vector<Allocation> layer_allocations(const OutlineLayer& layer, const LayerShapes& shapes, const Making& making) {
  std::vector<Allocation> list = Lister(layer, shapes, making).list();
  if (layer.blur == 0) return list;
  const int64_t channels = shapes.output.channels;
  const OutlineLayer blur = {
      .kind = convolutional, .channels = channels, .groups = channels, .window = {layer.blur, layer.blur}};
  Making without_adam = making;
  without_adam.adam = false;
  for (const Allocation& own : layer_allocations(blur, {shapes.output, shapes.passed_on}, without_adam)) {
    list.push_back({own.grows_with_image() ? other_activation : own.kind, own.bytes});
  }
  list.push_back({other_activation, value_bytes * checked_product({making.images, values_in(shapes.output)})});
  return list;
}

Bytes layer_workspace(const OutlineLayer& layer, const LayerShapes& shapes, const Making& making,
                      const CudnnWorkspace& cudnn, Bytes limit) {
  const bool with_cudnn = making.run.build != Build::plain;
  const bool pjreddie = making.run.fork == Fork::pjreddie;
  const int64_t window = layer.window.height * layer.window.width;
  if (layer.kind == connected && with_cudnn && !pjreddie) {
    return cudnn.bytes({.images = making.images, .input = {values_in(shapes.input), 1, 1}, .output = shapes.output},
                       limit);
  }
  if (layer.kind == deconvolutional) {
    return value_bytes * checked_product({shapes.input.height, shapes.input.width, window, layer.channels});
  }
  if (layer.kind != convolutional) return 0;
  if (!with_cudnn) {
    // One image, unrolled.
    const int64_t places = shapes.output.height * shapes.output.width;
    const int64_t aligned = layer.xnor && !pjreddie ? round_up(places + 1, 32) : places;
    return value_bytes * checked_product({aligned, window, shapes.input.channels / layer.groups});
  }
  return cudnn.bytes({.images = making.images,
                      .input = shapes.input,
                      .output = shapes.output,
                      .window = layer.window.width,
                      .stride = layer.blur > 0 ? 1 : std::max(layer.stride.height, layer.stride.width),
                      .padding = layer.padding,
                      .groups = layer.groups,
                      .backward = making.trained},
                     limit);
}

int64_t layer_parameters(const OutlineLayer& layer, const LayerShapes& shapes) {
  if (layer.shares_weights) return 0;
  const int64_t channels = shapes.output.channels;
  switch (layer.kind) {
    case convolutional:
    case deconvolutional:
    case connected: return weight_values(layer, shapes) + (layer.batch_norm ? 2 : 1) * channels;
    case local: return weight_values(layer, shapes) + values_in(shapes.output);
    case batchnorm: return 2 * channels;
    default: return weight_values(layer, shapes);
  }
}

}  // namespace snugnet
