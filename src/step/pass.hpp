#pragma once

#include <functional>

#include "step/gradients.hpp"
#include "step/kernel_fusion.hpp"
#include "step/storage.hpp"

namespace snugnet {

struct PassSpec {
  Size size;
  int64_t images = 1;
  bool training = false;
  int64_t phase = 1;
  int64_t max_boxes = 0;
  int64_t batch = 1;
};

/// Builds the routine of one pass through the network. lowering.hpp says what each operation adds to it.
class Pass {
 public:
  Pass(Step& step, const Network& network, const PassSpec& spec);

  TrainingPass build_training();
  InferencePass build_inference();
  GuestPass build_guest();

  // The rest is for the operations, and speaks of the Fused whose turn it is.

  const Network& network() const { return network_; }
  const Step& step() const { return step_; }
  const PassSpec& spec() const { return spec_; }
  Storage& storage() { return storage_; }
  Gradients& gradients() { return gradients_; }
  const KernelFusion& fusion() const { return fusion_; }
  /// Without padding.
  const Shape& shape_of(TensorId tensor) const { return shapes_[tensor]; }

  const Fused& fused() const { return *current_; }
  int layer() const { return current_ != nullptr ? network_.nodes[current_->lead].layer : no_layer; }
  const std::vector<TensorId>& inputs() const { return current_->inputs; }
  View input() { return storage_.home(inputs().front()); }
  View output() { return storage_.home(current_->output); }

  /// How to read a tensor that may be deferred.
  kernel::Activated activated(TensorId tensor);
  void defer_output(const kernel::Activated& output) { deferred_[current_->output] = output; }

  /// A node's parameter. Absent if it has none of this kind.
  View value_of(TensorId node, Parameter::Kind kind) const;
  /// Where that parameter's gradient is added up. Absent unless it trains in this pass.
  View gradient_of(TensorId node, Parameter::Kind kind);

  /// Whether training needs this tensor's gradient.
  bool wants_gradient(TensorId tensor) const { return wanted_[tensor]; }

  void emit(const Kernel& kernel) { routine_.calls.push_back({kernel, layer()}); }

  /// If the tensor's gradient is wanted, adds a new term to it, which the kernel from `make` writes.
  void add_gradient(TensorId tensor, const std::function<Kernel(const View&)>& make);
  /// A new packed tensor in the shape of `model`, and of its type unless another is given.
  View tensor_like(const View& model, Role role, std::optional<DataType> type = {});
  /// The same, for the caller to take once the routine has ended.
  View result_like(const View& model);
  View float_vector(int64_t length, Role role = Role::activation);
  kernel::PartialSums partial_sums(const View& x, int shares);
  /// Gives a reduce call its partial sums, and emits it.
  template <class Reduce>
  kernel::PartialSums reduce(Reduce call) {
    call.sums = partial_sums(call.x, step_.target.shares(call));
    emit(call);
    return call.sums;
  }

  // Only heads use these.
  const View& targets() const { return targets_; }
  const View& loss() const { return loss_; }
  float loss_share() const { return 1 / static_cast<float>(network_.heads().size()); }
  /// This head's part of each image's outputs.
  View take_outputs();

  // Where the network meets its caller.
  kernel::Handover& handover() { return handover_; }
  GuestPass& guest() { return guest_.value(); }

 private:
  int64_t output_count(TensorId head) const;
  /// Returns the view that the host fills with the images.
  View load_images();
  void lower_all();
  /// One buffer, and one call to clear it, serves all of a guest's biases and scales.
  void add_vector_gradients();
  RoutineId finish(std::string_view purpose);

  Step& step_;
  const Network& network_;
  PassSpec spec_;
  Storage storage_;
  Gradients gradients_;
  Shapes shapes_;
  std::vector<Fused> order_;
  PerTensor<bool> wanted_;
  KernelFusion fusion_;
  std::map<TensorId, kernel::Activated> deferred_;
  Routine routine_;
  const Fused* current_ = nullptr;
  View targets_, loss_, outputs_;
  int64_t outputs_taken_ = 0;
  kernel::Handover handover_;
  std::optional<GuestPass> guest_;
};

/// Emits a backward pass. What it captures is what the forward pass keeps.
using Backward = std::function<void()>;

/// Emits the forward pass of the current Fused.
Backward lower(Pass& pass);

}  // namespace snugnet
