#pragma once

#include <vector>

#include "kernels/addresses.hpp"

namespace snugnet::cpu {

inline constexpr Bytes cache_line = 64;

/// Runs a kernel with 16-bit operands on fp32 copies in its workspace. Tensors are then stored and rounded as on a
/// GPU, so mixed precision and loss scaling can be tried without one. It is never faster than fp32.
class Widening {
 public:
  /// The copies lie at the start of `workspace`.
  Widening(const Kernel& kernel, BufferId workspace);

  /// The kernel on the copies.
  const Kernel& kernel() const { return kernel_; }
  Bytes bytes() const { return bytes_; }

  void copy_in(const Addresses& at) const;
  void copy_out(const Addresses& at) const;

 private:
  struct Copy {
    View original;
    View wide;
    Access access;
  };

  Kernel kernel_;
  std::vector<Copy> copies_;
  Bytes bytes_ = 0;
};

}  // namespace snugnet::cpu
