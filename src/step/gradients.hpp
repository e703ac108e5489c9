#pragma once

#include <map>
#include <vector>

#include "graph/network.hpp"
#include "kernels/view.hpp"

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

  /// The whole gradient as one view.
  View total(TensorId tensor);

  /// A term that no other tensor shares, so that more may be added into it. Absent if there is none.
  View unshared_term(TensorId tensor, bool packed = false) const;

  void replace(TensorId tensor, const View& whole) { terms_[tensor] = {whole}; }
  void release(TensorId tensor) { terms_.erase(tensor); }

 private:
  Pass& pass_;
  std::map<TensorId, std::vector<View>> terms_;
};

}  // namespace snugnet
