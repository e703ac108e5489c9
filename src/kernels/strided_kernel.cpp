#include "kernels/strided_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace snugnet::kernel {
namespace {

/// Sorts by one operand's steps, and joins the neighbours that every operand walks as one.
Strided::Axes simplified(Strided::Axes axes, size_t operand) {
  std::ranges::stable_sort(axes, std::greater{}, [=](const auto& axis) { return std::abs(axis.steps[operand]); });
  Strided::Axes joined;
  for (const Strided::Axis& inner : axes) {
    const auto follows = [&](int64_t outer_step, int64_t step) { return outer_step == step * inner.length; };
    if (!joined.empty() && std::ranges::equal(joined.back().steps, inner.steps, follows)) {
      joined.back() = {joined.back().length * inner.length, inner.steps};
    } else {
      joined.push_back(inner);
    }
  }
  return joined;
}

}  // namespace

int64_t turns_of(const Strided::Axes& axes) {
  int64_t turns = 1;
  for (const Strided::Axis& axis : axes) turns = checked_product({turns, axis.length});
  return turns;
}

void Strided::walk(const std::vector<int64_t>& lengths, const std::array<Strides, 4>& strides) {
  kept = reduced = {};
  std::ranges::transform(strides, offsets.begin(), &Strides::offset);
  for (size_t index = 0; index < lengths.size(); ++index) {
    Axis axis = {lengths[index]};
    std::ranges::transform(strides, axis.steps.begin(),
                           [=](const Strides& own) { return own.steps.empty() ? 0 : own.steps.at(index); });
    if (axis.length > 1) (axis.steps.back() != 0 ? kept : reduced).push_back(axis);
  }
  kept = simplified(std::move(kept), 3);
  reduced = simplified(std::move(reduced), b.elements() > a.elements() ? 1 : 0);
  const int64_t longest = std::max({a.elements(), b.elements(), dy.elements(), y.elements(), turns_of(reduced)});
  if (std::max(kept.size(), reduced.size()) > most_axes || longest > INT32_MAX / 2) {
    throw InputError(fmt::format("a general operation takes at most {} dimensions and 2^30 values", most_axes),
                     "Use a smaller batch.");
  }
}

double Strided::instructions() const {
  const auto outputs = static_cast<double>(turns_of(kept));
  return 8 * outputs + 2 * outputs * static_cast<double>(turns_of(reduced));
}

}  // namespace snugnet::kernel
