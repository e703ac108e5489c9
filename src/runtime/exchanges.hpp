#pragma once

#include "runtime/team.hpp"
#include "step/step.hpp"

namespace snugnet {

/// A packed fp32 vector that is to become the same on every rank.
struct Reduction {
  View values;
  ReduceOp how = ReduceOp::sum;
};

/// Vectors that go to the other ranks together, while the routine goes on.
struct Exchange {
  size_t after = 0;  // the call from which on none of them changes
  std::vector<Reduction> vectors;
};

/// For the last mini-batch of an iteration: the gradients, the running statistics, and what steers the loss scale.
/// They all last for the whole run, so no plan is affected. Ranks with different plans get the same vectors in the
/// same order.
std::vector<Exchange> exchanges_of(const Step& step, const TrainingPass& pass);

}  // namespace snugnet
