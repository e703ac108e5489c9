#pragma once

#include <functional>
#include <random>
#include <string>

#include "reference/memory.hpp"
#include "runtime/backend.hpp"

namespace snugnet::testing {

/// Says that `gradient` after the kernel, less its value before if it `accumulates`, is the derivative of
/// `objective` with respect to `variable`.
struct Derivative {
  std::function<double(reference::Memory&)> objective;
  View variable;
  View gradient;
  bool accumulates = false;
};

/// The operands of one kernel, with random contents that are exact in their type.
class Rig {
 public:
  explicit Rig(DataType precision) : precision_(precision) {}

  DataType precision() const { return precision_; }
  reference::Memory& memory() { return memory_; }
  double uniform(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }

  /// With a margin, the view is the middle of a wider tensor, with that many channels on each side.
  View tensor(int64_t images, const Shape& shape, int64_t margin = 0, double low = -2, double high = 2);
  View floats(int64_t length, double low = -1, double high = 1);
  void fill(const View& view, const std::function<double()>& value);

  /// Has a kernel run first, for one that cannot be checked alone. `handed_on` is what it leaves for the next, in a
  /// layout of the backend's own, and is not compared.
  void precede(const Kernel& kernel, const View& handed_on) {
    earlier_.push_back(kernel);
    pass_over(handed_on);
  }
  void pass_over(const View& view) { opaque_.push_back(view.buffer); }
  const std::vector<Kernel>& earlier() const { return earlier_; }

  /// For a fused kernel, whose fp32 sums are of values that it may have rounded to the rig's precision on the way. Its
  /// results are then held to that precision. Rounding both factors of a sum that cancels gives errors of about one
  /// rounding of the typical result, and among thousands of results the largest is five times that.
  void allow_rounding_within() { rounds_within_ = true; }

  /// Adds a check by finite differences, whose objective is the sum of `weights` times `y` after `forward`.
  void differentiate(const std::vector<Kernel>& forward, const View& y, const std::vector<View>& weights,
                     const View& variable, const View& gradient, bool accumulates = false);
  void differentiate(const Derivative& derivative) { derivatives_.push_back(derivative); }

  /// Runs each of the kernel's engines between guard bytes, and holds the results against the reference.
  void check(Backend& backend, const Kernel& kernel);

 private:
  void check_derivative(const Derivative& derivative, const reference::Memory& before, reference::Memory& after);

  DataType precision_;
  bool rounds_within_ = false;
  reference::Memory memory_;
  std::vector<Kernel> earlier_;
  std::vector<BufferId> opaque_;
  std::vector<Derivative> derivatives_;
  std::mt19937 random_{1};
};

struct KernelCase {
  std::string name;
  std::function<Kernel(Rig&)> build;
  bool needs_tensor_cores = false;  // on a GPU
};

/// The one table for every backend and precision.
std::vector<KernelCase> kernel_cases();

/// Its parts for the heads, for the fused convolutions, for the other kernels of kernels/formula_kernels.hpp, and for
/// those that only guests use.
std::vector<KernelCase> head_cases();
std::vector<KernelCase> anchor_free_cases();
std::vector<KernelCase> fused_cases();
std::vector<KernelCase> formula_cases();
std::vector<KernelCase> tensor_cases();

}  // namespace snugnet::testing
