#pragma once

#include <memory>

#include "backend/cpu/kernels.hpp"

namespace snugnet::cpu {

/// One convolution through oneDNN. Activations stay NHWC; the weights pass through the workspace in whichever
/// layout oneDNN likes best.
class Convolver {
 public:
  explicit Convolver(const kernel::ConvolutionProblem& problem);
  Convolver(const Convolver&) = delete;
  Convolver& operator=(const Convolver&) = delete;
  ~Convolver();

  Bytes workspace_bytes() const;

  /// Generates the code, which planning has no need of. Call it before run().
  void prepare();
  void run(const kernel::Convolve& call, const Frame& frame) const;

 private:
  struct State;  // keeps oneDNN's large header out of other files
  std::unique_ptr<State> state_;
};

}  // namespace snugnet::cpu
