#pragma once

#include <map>

#include "backend/cuda/descriptor.hpp"
#include "backend/cuda/kernels.hpp"
#include "plan/plan.hpp"

namespace snugnet::cuda {

/// Convolutions through cuDNN's graph API. The engines follow its heuristics, so they depend only on the problem,
/// the card and the library's version.
class Convolutions {
 public:
  Convolutions(cudaStream_t stream, bool deterministic);

  /// Each engine after the first is slower, but needs less workspace.
  std::vector<Engine> engines(const kernel::Convolve& call);

  void launch(const kernel::Convolve& call, int engine, const Frame& frame) const;

 private:
  struct Choice {
    Descriptor plan;
    Bytes workspace;
  };

  std::vector<Choice> find_choices(const kernel::Convolve& call) const;
  bool acceptable(const Descriptor& configuration, DataType type, bool may_compile) const;

  std::unique_ptr<cudnnContext, decltype(&cudnnDestroy)> handle_;
  bool deterministic_;
  std::map<kernel::ConvolutionProblem, std::vector<Choice>> choices_;
};

}  // namespace snugnet::cuda
