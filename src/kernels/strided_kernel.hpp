#pragma once

#include <array>
#include <string_view>

#include "graph/tensor_operations.hpp"
#include "kernels/view.hpp"

namespace snugnet::kernel {

/// A Loop of the graph, or one of its gradients. Its operands are packed, and each has a type of its own.
struct Strided {
  static constexpr std::string_view name = "strided";

  /// Elements of a, b, dy and y.
  using Steps = std::array<int64_t, 4>;
  struct Axis {
    int64_t length;
    Steps steps;
  };
  using Axes = std::vector<Axis>;  // the outermost first
  static constexpr size_t most_axes = 6;

  enum class Term : uint8_t { value, gradient_of_a, gradient_of_b };  // a gradient is dy times the function's slope

  Function function;
  Term term = Term::value;
  bool takes_largest = false;
  View a, b, dy, y;
  bool keeps_rest = false;  // of y, which an earlier call wrote
  Steps offsets = {};
  Axes kept, reduced;  // those along which y moves, and the others

  /// Sets the three fields above, with as few axes as can be, in the order of memory. An absent operand's strides are
  /// empty. Throws InputError for loops past the backends' limits.
  void walk(const std::vector<int64_t>& lengths, const std::array<Strides, 4>& strides);

  double instructions() const;

  static void operands(auto& self, const auto& use) {
    use(Access::read, self.a, self.b, self.dy);
    use(self.keeps_rest ? Access::update : Access::write, self.y);
  }
};

int64_t turns_of(const Strided::Axes& axes);

SNUGNET_PORTABLE float term_at(const Function& function, Strided::Term term, float a, float b, float dy) {
  if (term == Strided::Term::value) return function.value_at(a, b);
  return dy * (term == Strided::Term::gradient_of_a ? function.slope_in_a(a, b) : function.slope_in_b(a, b));
}

}  // namespace snugnet::kernel
