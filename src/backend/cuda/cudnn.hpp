#pragma once

#include <optional>

#include "backend/cuda/descriptor.hpp"
#include "backend/cuda/kernels.hpp"

namespace snugnet::cuda {

/// One of cuDNN's engines, ready to run one problem.
struct CudnnPlan {
  Descriptor descriptor;
  Bytes workspace;
};

/// Convolutions through cuDNN's graph API.
class Cudnn {
 public:
  explicit Cudnn(bool deterministic);

  /// The engines that the heuristics offer, the likeliest first. They depend only on problem, card and version.
  static std::vector<Descriptor> suggestions(const Descriptor& graph, cudnnBackendHeurMode_t mode);
  Descriptor describe(const kernel::Convolve& call) const;

  /// Nothing if the engine cannot run the problem, or not to our standard.
  std::optional<CudnnPlan> prepare(const Descriptor& suggestion, DataType type, bool may_compile) const;

  void launch(const CudnnPlan& plan, const kernel::Convolve& call, const Frame& frame) const;

 private:
  bool acceptable(const Descriptor& suggestion, DataType type, bool may_compile) const;

  std::unique_ptr<cudnnContext, decltype(&cudnnDestroy)> handle_;
  bool deterministic_;
};

}  // namespace snugnet::cuda
