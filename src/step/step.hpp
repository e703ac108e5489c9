#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/recipe.hpp"
#include "kernels/kernels.hpp"

namespace snugnet {

/// What a backend asks of the tensors that it is given.
struct Target {
  DataType precision = DataType::fp32;  // of activations, their gradients and the weights that convolutions read
  int64_t channel_multiple = 1;         // convolutions are faster on such channel counts
  Bytes alignment = 64;                 // of every buffer
  Bytes sum_bytes = sizeof(double);     // of one of the PartialSums
  /// Into how many shares a call with partial sums splits its pixels. On the CPU that is fixed, so that sums repeat
  /// whatever the number of threads.
  std::function<int(const Kernel& reduce)> shares = [](const Kernel&) { return 32; };
  /// Whether a convolution is faster as a fused kernel. Going backward, the direction tells whether the input's
  /// gradient is wanted. If this is empty, nothing is fused into a neighbour, and each call holds the fewest tensors.
  std::function<bool(const kernel::ConvolutionProblem&)> fuses;

  /// Whether sums of squares from zero are wide enough that the variance loses nothing which the tensor holds.
  bool may_sum_from_zero(DataType type) const { return sum_bytes > size_of(type); }
};

enum class Role : uint8_t { weights, optimiser, input, activation, gradient, workspace };

enum class Lifetime : uint8_t {
  run,     // keeps its place and its contents from start to end
  local,   // from its first use in a routine to its last
  input,   // like local, but the host fills it before the routine starts
  output,  // like local, but the host reads it after the routine ends
};

/// Host buffers are pinned, so that copies run beside the kernels, and kernels can reach them slowly.
enum class Space : uint8_t { device, host };

inline constexpr int no_layer = -1;

struct Buffer {
  Role role = Role::activation;
  Lifetime lifetime = Lifetime::local;
  Bytes bytes = 0;
  int layer = no_layer;
  Space space = Space::device;
  int64_t images = 1, rows = 1;  // of its tensor, along which tiles may cut it

  Bytes row_bytes() const { return bytes / (images * rows); }
};

/// A Copy between the spaces runs beside the other calls, and so stands in its routine twice.
enum class Timing : uint8_t {
  in_order,
  start,   // may begin once all earlier calls are done
  finish,  // no later call begins until it is done
};

struct Call {
  Kernel kernel;
  int layer = no_layer;
  int engine = 0;  // which of the backend's ways to run the kernel; the planner's choice
  View workspace;  // what that engine needs, if anything
  Timing timing = Timing::in_order;
};

/// The kernel's operands, and then the workspace.
template <class Visit>
void for_each_operand(const Call& call, const Visit& visit) {
  for_each_operand(call.kernel, visit);
  if (call.workspace) visit(call.workspace, Access::write);
}

/// Calls that run as if in order, with no help from the host.
struct Routine {
  std::string name;
  std::vector<Call> calls;
  size_t forward_calls = 0;  // the calls before the backward pass, if there is one
  bool branches = true;      // calls other than transfers may leave the main stream
  bool captured = true;      // as one graph, for each of whose calls a driver takes memory
};

/// An index into Step::routines.
enum class RoutineId : int32_t {};

/// Parameters that lie in a row, so that one call updates them all: a weight and its biases and scales, or a batch
/// norm's running statistics.
struct Bucket {
  int layer = no_layer;
  View values;      // fp32, if it has any
  View working;     // a weight in the target's 16 bits. Only one that is trained in fp16 is in `values` too
  View remainders;  // with `working`, the SplitFloats of one that is trained in bf16
  bool tracks_statistics = false;  // training moves these running statistics

  // Only if it is ever trained. Each vector has all of its parameters, in fp32.
  int64_t trains_from = never;
  ParameterGroup group;  // of its first parameter. The others have that rate, and no decay
  int64_t decaying = 0;  // the length of that parameter
  View velocity;         // SGD's, or Adam's first moment
  View gradient;         // under SGD it is the very view `velocity`, unless the loss is scaled
  View squares;          // of the gradients, under Adam and AdaGrad
  View average;          // the EMA, if the recipe keeps one
};

/// Where a parameter lives. A weight is [filter][row][column][channel], and padding holds zeros.
struct PlacedParameter {
  View view;  // as the kernels read it
  size_t bucket = 0;
  int64_t first = 0;  // in the bucket's vectors
  // Without the padding:
  int64_t filters = 1;
  int64_t elements = 0;

  View part_of(const View& vector) const { return vector.range(first, view.elements()); }
};

/// Training at one input size in one phase: `learn` for each mini-batch, then `update`.
struct TrainingPass {
  Size size;
  int64_t phase = 1;  // the iteration from which on its parameters are the ones that train
  RoutineId learn{};
  RoutineId update{};
  View images, loss;
  View targets;  // as the heads' Targets say, if there are heads
};

struct InferencePass {
  RoutineId infer{};
  View images;
  View outputs;  // the heads', decoded, if there are heads
};

/// A forward pass, a kernel::Handover and a backward pass, for a caller that has the loss and the optimiser. It fills
/// the inputs and the parameters first, and takes the gradients last.
struct GuestPass {
  RoutineId routine{};
  std::map<TensorId, View> inputs, input_gradients;
  std::map<ParameterId, View> parameter_gradients;  // fp32 vectors, laid out as the parameters
};

/// All that a job will ever do on its device, as calls over sized buffers.
struct Step {
  Target target;
  std::vector<Buffer> buffers;
  std::vector<Routine> routines;

  std::vector<Bucket> buckets;
  std::vector<PlacedParameter> parameters;  // for each of the network's
  View scalars;                             // a StepScalars, in training
  View loss_scale;                          // a LossScale, in fp16 training
  View inbox;  // where the next images wait during a training pass, if the plan has room for that
  std::vector<TrainingPass> training;  // the last phase first, and in each the smallest size
  int64_t subdivisions = 1;            // mini-batches for each update
  InferencePass inference;
  GuestPass guest;

  const TrainingPass& pass_for(Size size, int64_t iteration) const;

  /// Adds a buffer that holds exactly one packed tensor.
  View add_tensor(Buffer buffer, DataType type, int64_t images, const Shape& shape);
  View add_vector(const Buffer& buffer, DataType type, int64_t length);
  kernel::PartialSums add_partial_sums(const View& x, int shares, int layer);
  RoutineId add_routine(Routine routine);
};

/// Training at every size and in every phase, and validation at the model's own size.
Step training_step(const Model& model, const Target& target);

/// Inference alone, on this many images at once.
Step inference_step(const Network& network, int64_t images, const Target& target);

/// For a network with Input nodes and no head. Each batch norm and dropout does as in training.
Step guest_step(const Network& network, const Target& target);

}  // namespace snugnet
