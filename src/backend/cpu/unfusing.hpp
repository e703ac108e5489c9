#pragma once

#include <vector>

#include "kernels/kernels.hpp"

namespace snugnet::cpu {

/// Runs a fused kernel as the plain ones that it stands for, with the tensors between them in its workspace. So steps
/// that are lowered as on a GPU can be tried without one.
class Unfusing {
 public:
  /// Those tensors lie in `workspace`, from `offset` on.
  Unfusing(const Kernel& kernel, BufferId workspace, Bytes offset);

  /// None if the kernel is plain already.
  const std::vector<Kernel>& parts() const { return parts_; }
  Bytes end() const { return end_; }

 private:
  void add_parts(const auto& /*plain*/) {}
  void add_parts(const kernel::FusedConvolve& call);
  void add_parts(const kernel::FusedConvolveBackward& call);
  void add_parts(const kernel::FusedActivateBackward& call);
  void add_parts(const kernel::SumPixels& call);
  void add_parts(const kernel::Multiply& call);

  View tensor_like(const View& model);
  View written_out(const kernel::Activated& tensor);

  BufferId workspace_;
  Bytes end_;
  std::vector<Kernel> parts_;
};

}  // namespace snugnet::cpu
