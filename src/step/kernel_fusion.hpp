#pragma once

#include "step/storage.hpp"

namespace snugnet {

/// Which of a pass's convolutions run as fused kernels, and which tensors are then never written.
class KernelFusion {
 public:
  /// `wanted` marks the tensors whose gradient training needs.
  KernelFusion(const Network& network, std::span<const Fused> order, const Storage& storage,
               const PerTensor<bool>& wanted, const Target& target);

  bool fuses_forward(const Fused& fused) const { return forward_[fused.lead]; }
  bool fuses_backward(const Fused& fused) const { return backward_[fused.lead]; }

  /// Whether the tensor's place holds the bare convolution, as all its readers apply batch norm and activation
  /// themselves.
  bool defers(TensorId tensor) const { return deferred_[tensor]; }

  /// Then the gradient is complete once this one has added to it.
  bool is_first_reader(const Fused& fused, TensorId tensor) const { return first_readers_[tensor] == fused.lead; }

 private:
  PerTensor<bool> forward_, backward_, deferred_;
  PerTensor<std::optional<TensorId>> first_readers_;
};

}  // namespace snugnet
