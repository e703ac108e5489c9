#pragma once

#include <functional>

#include "step/gradients.hpp"
#include "step/storage.hpp"

namespace snugnet {

struct PassSpec {
  Size size;
  int64_t images = 1;
  bool training = false;
  int frozen_layers = 0;
  int64_t max_boxes = 0;
  int64_t batch = 1;
  float bn_momentum = new_statistic_weight;
};

/// Builds the routine of one pass through the network. lowering.hpp says what each kind of layer adds to it.
class Pass {
 public:
  Pass(Step& step, const Network& network, const PassSpec& spec);

  TrainingPass build_training();
  InferencePass build_inference();

  // The rest is for the layers, and speaks of the one whose turn it is.

  const Step& step() const { return step_; }
  const PassSpec& spec() const { return spec_; }
  Storage& storage() { return storage_; }
  Gradients& gradients() { return gradients_; }

  int layer() const { return layer_; }
  const std::vector<TensorId>& inputs() const { return network_.layers[layer_].inputs; }
  View input() { return storage_.home(inputs().front()); }
  View output() { return diverted_ ? diverted_ : storage_.home(layer_); }
  /// Has output() give this view, unless it is absent.
  void divert_output(const View& view) { diverted_ = view; }
  const Parameters& parameters() const { return step_.parameters[layer_]; }

  /// Whether training needs this tensor's gradient.
  bool wants_gradient(TensorId tensor) const { return wanted_[tensor] != 0; }

  void emit(const Kernel& kernel) { routine_.calls.push_back({kernel, layer_}); }

  /// If the tensor's gradient is wanted, adds a new term to it, which the kernel from `make` writes.
  void add_gradient(TensorId tensor, const std::function<Kernel(const View&)>& make);
  /// A new packed tensor in the shape of `model`, and of its type unless another is given.
  View tensor_like(const View& model, Role role, std::optional<DataType> type = {});
  View float_vector(int64_t length, Role role = Role::activation);
  /// Gives a reduce call its partial sums, and emits it.
  template <class Reduce>
  kernel::PartialSums reduce(Reduce call) {
    const int shares = step_.target.shares(call);
    const Bytes bytes = 2 * step_.target.sum_bytes * shares * call.x.shape.channels;
    call.sums = {step_.add_vector({Role::workspace, Lifetime::local, 0, layer_}, DataType::uint8, bytes), shares,
                 call.x.pixels()};
    emit(call);
    return call.sums;
  }

  // Only heads use these.
  const View& targets() const { return targets_; }
  const View& loss() const { return loss_; }
  float loss_share() const { return 1 / static_cast<float>(network_.heads().size()); }
  /// This head's part of each image's outputs.
  View take_outputs();

 private:
  int64_t output_count(int head) const;
  /// Returns the view that the host fills with the images.
  View load_images();
  void run_layers();
  RoutineId finish(std::string_view purpose);

  Step& step_;
  const Network& network_;
  PassSpec spec_;
  Storage storage_;
  Gradients gradients_;
  PerTensor<uint8_t> wanted_;
  Routine routine_;
  int layer_ = no_layer;
  View diverted_, targets_, loss_, outputs_;
  int64_t outputs_taken_ = 0;
};

/// Emits a layer's backward pass. What it captures is what the layer keeps.
using Backward = std::function<void()>;

/// Emits the current layer's forward pass.
Backward lower(Pass& pass, const Operation& operation);

}  // namespace snugnet
