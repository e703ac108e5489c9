#include "step/gradients.hpp"

#include <algorithm>

#include "step/pass.hpp"

namespace snugnet {

std::vector<View> Gradients::terms(TensorId tensor) const {
  const auto found = terms_.find(tensor);
  return found == terms_.end() ? std::vector<View>{} : found->second;
}

void Gradients::add(TensorId tensor, const View& term) {
  if (!pass_.wants_gradient(tensor)) return;
  if (terms_[tensor].size() == 2) total(tensor);
  terms_[tensor].push_back(term);
}

View Gradients::total(TensorId tensor, bool packed) {
  std::vector<View>& terms = terms_.at(tensor);
  if (terms.size() == 2) {
    View sum = unshared_term(tensor, true);  // a convolution can add only into a packed one
    if (!sum && !packed) sum = unshared_term(tensor);
    if (!sum) sum = pass_.tensor_like(terms[0], Role::gradient);
    pass_.emit(kernel::Sum{terms[0], terms[1], sum});
    terms = {sum};
  }
  return terms.front();
}

View Gradients::unshared_term(TensorId tensor, bool packed) const {
  for (const View& term : terms(tensor)) {
    int64_t holders = 0;
    for (const auto& [holder, held] : terms_) {
      holders += std::ranges::count_if(held, [&](const View& other) { return term.overlaps(other); });
    }
    for (const auto& [average, gated] : gated_) holders += gated && term.overlaps(gated->dy) ? 1 : 0;
    if (holders == 1 && (!packed || term.packed())) return term;
  }
  return {};
}

}  // namespace snugnet
