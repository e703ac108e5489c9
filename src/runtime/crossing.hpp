#pragma once

#include <array>
#include <cstddef>

#include "base/data_type.hpp"

namespace snugnet {

/// A copy between a packed tensor in the arena and one of the caller's, which has a type and strides of its own.
struct Crossing {
  using Lengths = std::array<int64_t, 4>;

  bool inward = true;

  std::byte* ours = nullptr;
  DataType our_type = DataType::fp32;
  Lengths stored = {};  // going inward, whatever lies beyond `lengths` becomes zero

  std::byte* theirs = nullptr;  // going inward, null stands for zeros
  DataType their_type = DataType::fp32;
  Lengths lengths = {};
  Lengths strides = {};
};

}  // namespace snugnet
