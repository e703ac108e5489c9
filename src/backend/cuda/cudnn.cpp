#include "backend/cuda/cudnn.hpp"

#include <algorithm>

namespace snugnet::cuda {
namespace {

using kernel::Direction;

constexpr int64_t x_id = 1;
constexpr int64_t weights_id = 2;
constexpr int64_t y_id = 3;

Descriptor describe_tensor(const View& view, int64_t id) {
  const auto [channels, height, width] = view.shape;
  const cudnnDataType_t type = view.type == DataType::bf16   ? CUDNN_DATA_BFLOAT16
                               : view.type == DataType::fp16 ? CUDNN_DATA_HALF
                                                             : CUDNN_DATA_FLOAT;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, type)
      .set<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS, {view.images, channels, height, width})
      .set<int64_t>(CUDNN_ATTR_TENSOR_STRIDES, {height * width * channels, 1, width * channels, channels})
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, int64_t{16})
      .finish();
}

Descriptor describe_window(const Window& window) {
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, int64_t{2})
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS, {window.dilation.height, window.dilation.width})
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {window.stride.height, window.stride.width})
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {window.padding.top, window.padding.left})
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {window.padding.bottom, window.padding.right})
      .finish();
}

/// cuDNN has other names for the same attributes in each direction.
struct OperationNames {
  cudnnBackendDescriptorType_t operation;
  cudnnBackendAttributeName_t alpha, beta, window, x, weights, y;
};

OperationNames names_for(Direction direction) {
  if (direction == Direction::input_gradient) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY};
  }
  if (direction == Direction::weight_gradient) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY};
  }
  return {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
          CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
          CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
          CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
          CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
          CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
          CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y};
}

EngineTraits traits_of(const Descriptor& engine) {
  const auto numerics =
      engine.get<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  const auto habits =
      engine.get<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
  const auto noted = [](const auto& notes, auto note) { return std::ranges::find(notes, note) != notes.end(); };
  return {.index = engine.get<int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX).at(0),
          .tensor_cores = noted(numerics, CUDNN_NUMERICAL_NOTE_TENSOR_CORE),
          .narrows_inputs = noted(numerics, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS),
          .narrows_sums = noted(numerics, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION),
          .nondeterministic = noted(numerics, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC),
          .compiles = noted(habits, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)};
}

cudnnHandle_t create_handle() {
  cudnnHandle_t handle = nullptr;
  check(cudnnCreate(&handle), "starting");
  return handle;
}

}  // namespace

Cudnn::Cudnn(const Card& card, bool deterministic)
    : handle_(create_handle(), cudnnDestroy), rules_{card, cudnnGetVersion(), deterministic} {}

/// cuDNN finds the groups itself, from the channels of x and of the weights.
std::optional<Descriptor> Cudnn::describe(const kernel::Convolve& call) const try {
  // Some engines of cuDNN 9.19 accept unequal padding, and then give a wrong weight gradient.
  const Padding& padding = call.window.padding;
  if (padding.top != padding.bottom || padding.left != padding.right) return std::nullopt;
  const OperationNames names = names_for(call.direction);
  const Descriptor operation = Descriptor(names.operation)
                                   .set(names.alpha, 1.F)
                                   .set(names.beta, call.accumulate ? 1.F : 0.F)
                                   .set(names.window, describe_window(call.window))
                                   .set(names.x, describe_tensor(call.x, x_id))
                                   .set(names.weights, describe_tensor(call.weights, weights_id))
                                   .set(names.y, describe_tensor(call.y, y_id))
                                   .finish();
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, handle_.get())
      .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
      .finish();
} catch (const Error&) {
  return std::nullopt;
}

std::vector<Descriptor> Cudnn::suggestions(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  constexpr int64_t most = 64;
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph).set(CUDNN_ATTR_ENGINEHEUR_MODE, mode);
  if (!heuristic.try_finish()) return {};
  return heuristic.get_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, most);
}

std::optional<CudnnPlan> Cudnn::prepare(const Descriptor& suggestion, const kernel::Convolve& call,
                                        bool may_compile) const {
  const auto engines = suggestion.get_parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1);
  if (engines.empty()) return std::nullopt;
  const EngineTraits traits = traits_of(engines[0]);
  if ((traits.compiles && !may_compile) || !rules_.allow(traits, call.direction, call.x.type)) return std::nullopt;
  if (!call.allows_tf32 && traits.uses_tf32(call.x.type)) return std::nullopt;
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, handle_.get()).set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, suggestion);
  if (!plan.try_finish()) return std::nullopt;
  return CudnnPlan{plan, plan.get<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE).at(0)};
}

void Cudnn::launch(const CudnnPlan& plan, const kernel::Convolve& call, const Frame& frame) const {
  const Addresses& at = frame.at;
  const Descriptor memory =
      Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
          .set<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {x_id, weights_id, y_id})
          .set<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, {at.of(call.x), at.of(call.weights), at.of(call.y)})
          .set<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, {frame.workspace})
          .finish();
  check(cudnnSetStream(handle_.get(), frame.stream), "convolving");
  check(cudnnBackendExecute(handle_.get(), plan.descriptor.raw(), memory.raw()), "convolving");
}

}  // namespace snugnet::cuda
