#pragma once

#include "cards/cards.hpp"
#include "kernels/kernels.hpp"

namespace snugnet::cuda {

/// What cuDNN says of one of its engines.
struct EngineTraits {
  int64_t index = 0;  // among those of its direction, in this version of cuDNN
  bool tensor_cores = false;
  bool narrows_inputs = false;
  bool narrows_sums = false;
  bool nondeterministic = false;
  bool compiles = false;  // as it starts

  bool uses_tf32(DataType type) const { return type == DataType::fp32 && tensor_cores; }
};

/// Which engines may run, or even be timed: one illegal access ends the process.
struct EngineRules {
  Card card;
  size_t cudnn_version = 0;  // 92301 for 9.23.1
  bool deterministic = false;

  bool allow(const EngineTraits& engine, kernel::Direction direction, DataType type) const;
};

}  // namespace snugnet::cuda
