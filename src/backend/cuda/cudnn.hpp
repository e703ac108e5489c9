#pragma once

#include <optional>

#include "backend/cuda/descriptor.hpp"
#include "backend/cuda/engine_rules.hpp"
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
  Cudnn(const Card& card, bool deterministic);

  /// The engines that the heuristics offer, the likeliest first. They depend only on problem, card and version.
  static std::vector<Descriptor> suggestions(const Descriptor& graph, cudnnBackendHeurMode_t mode);
  /// Nothing if cuDNN cannot express the problem, or is not to be trusted with it.
  std::optional<Descriptor> describe(const kernel::Convolve& call) const;

  /// Nothing if the engine cannot run the problem, or not to our standard.
  std::optional<CudnnPlan> prepare(const Descriptor& suggestion, const kernel::Convolve& call, bool may_compile) const;

  void launch(const CudnnPlan& plan, const kernel::Convolve& call, const Frame& frame) const;

 private:
  std::unique_ptr<cudnnContext, decltype(&cudnnDestroy)> handle_;
  EngineRules rules_;
};

}  // namespace snugnet::cuda
