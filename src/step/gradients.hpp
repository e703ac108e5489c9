#pragma once

#include <map>
#include <optional>
#include <vector>

#include "graph/network.hpp"
#include "kernels/activation_kernels.hpp"

namespace snugnet {

class Pass;

/// The gradients under way in a backward pass. A tensor's gradient is a sum of at most two views, which other tensors
/// may share. So concats and sums pass gradients on without a copy, and most sums happen inside the kernel that
/// reads them.
class Gradients {
 public:
  explicit Gradients(Pass& pass) : pass_(pass) {}

  std::vector<View> terms(TensorId tensor) const;

  /// Adds a term, if training wants this tensor's gradient.
  void add(TensorId tensor, const View& term);

  /// The whole gradient as one view. If that takes a sum, it can be asked to be `packed`.
  View total(TensorId tensor, bool packed = false);

  /// A term that no other tensor shares, so that more may be added into it. Absent if there is none.
  View unshared_term(TensorId tensor, bool packed = false) const;

  void replace(TensorId tensor, const View& whole) { terms_[tensor] = {whole}; }
  void release(TensorId tensor) { terms_.erase(tensor); }

  /// Those of kernel::GradientReduce, if the call that completed the gradient took them.
  std::optional<kernel::PartialSums>& sums(TensorId tensor) { return sums_[tensor]; }

  /// In squeeze-and-excite, a tensor's gradient has the term dy * gate, and one from its average. The first waits here
  /// for the second, so that one call writes both.
  struct Gated {
    View dy, gate;
  };
  std::optional<Gated>& waiting_for(TensorId average) { return gated_[average]; }

 private:
  Pass& pass_;
  std::map<TensorId, std::vector<View>> terms_;
  std::map<TensorId, std::optional<kernel::PartialSums>> sums_;
  std::map<TensorId, std::optional<Gated>> gated_;
};

}  // namespace snugnet
