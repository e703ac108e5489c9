#pragma once

// Which convolutions our own CUDA kernels run in cuDNN's place. Costs decide, not timings, so that a plan needs no
// card.

#include <optional>

#include "cards/tiling.hpp"
#include "plan/costs.hpp"

namespace snugnet::cuda {

/// As Target::fuses.
bool pays_to_fuse(const kernel::ConvolutionProblem& problem, const Chip& chip, const Speeds& speeds);

/// Into how many shares our kernel splits its sums. It must be able to run the problem.
int shares_of(const kernel::ConvolutionProblem& problem, const Chip& chip);

/// Nothing unless our kernel is the better engine for a convolution that is not fused.
std::optional<Bytes> own_workspace(const kernel::Convolve& call, const Chip& chip);

}  // namespace snugnet::cuda
