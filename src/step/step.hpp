#pragma once

#include <optional>
#include <string>
#include <vector>

#include <functional>
#include "graph/recipe.hpp"
#include "kernels/kernels.hpp"

namespace snugnet {

/// What a backend asks of the tensors that it is given.
struct Target {
  DataType precision = DataType::fp32;  // of activations, their gradients and the kernels that convolutions read
  int64_t channel_multiple = 1;         // convolutions are faster on such channel counts
  Bytes alignment = 64;                 // of every buffer
  Bytes sum_bytes = sizeof(double);     // of one of the PartialSums
  /// Into how many shares a reduce call splits its pixels. On the CPU that is fixed, so that sums repeat whatever the
  /// number of threads.
  std::function<int(const Kernel& reduce)> shares = [](const Kernel&) { return 32; };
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
};

/// An index into Step::routines.
enum class RoutineId : int32_t {};

/// Where a layer's weights live. Kernels are [filter][row][column][channel]; padding channels hold zeros.
struct Parameters {
  View kernel;  // as the layer reads it, in the target's precision
  View bias, scale, rolling_mean, rolling_variance;
  bool shared = false;  // they are an earlier layer's, which loads, updates and saves them

  // Only in a layer that is ever trained:
  View values;    // fp32: kernel, bias and scale in a row. The views above point into it where they can
  View velocity;  // of `values`: SGD's, or Adam's first moment
  View gradient;  // of `values`. Under SGD it is the very view `velocity`, unless the loss is scaled
  View squares;   // of the gradients, under Adam and AdaGrad
  View average;   // of `values`, if the recipe keeps one
};

/// Training at one input size with some layers frozen: `learn` for each mini-batch, then `update`.
struct TrainingPass {
  Size size;
  int frozen_layers = 0;
  RoutineId learn{};
  RoutineId update{};
  View images, targets, loss;  // an image's targets are a list of TargetBox for a detector, else the outputs wanted
};

struct InferencePass {
  RoutineId infer{};
  View images, outputs;
};

/// All that a job will ever do on its device, as calls over sized buffers.
struct Step {
  Target target;
  std::vector<Buffer> buffers;
  std::vector<Routine> routines;

  std::vector<Parameters> parameters;  // for each layer
  View scalars;                        // a StepScalars, in training
  View loss_scale;                     // a LossScale, in fp16 training
  View inbox;  // where the next images wait during a training pass, if the plan has room for that
  std::vector<TrainingPass> training;
  InferencePass inference;

  const TrainingPass& pass_for(Size size, int frozen_layers) const;

  /// Adds a buffer that holds exactly one packed tensor.
  View add_tensor(Buffer buffer, DataType type, int64_t images, const Shape& shape);
  View add_vector(const Buffer& buffer, DataType type, int64_t length);
  RoutineId add_routine(Routine routine);
};

/// Training at every size and in every phase of the recipe, and validation at the model's own size.
Step training_step(const Model& model, const Target& target);

/// Inference alone, on this many images at once.
Step inference_step(const Network& network, int64_t images, const Target& target);

}  // namespace snugnet
