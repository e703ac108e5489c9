#include "step/data_parallel.hpp"

#include <cmath>

namespace snugnet {

Step data_parallel_step(Step step, int ranks, bool leads) {
  if (ranks == 1) return step;
  for (Routine& routine : step.routines) {
    for (Call& call : routine.calls) {
      // Each of its mini-batches stands for one of every rank's.
      if (auto* finish = std::get_if<kernel::BatchNormFinish>(&call.kernel))
        finish->momentum = static_cast<float>(1 - std::pow(1.0 - finish->momentum, ranks));
      // Where gradients go straight into the momentum, the sum over the ranks must hold that only once.
      if (auto* update = std::get_if<kernel::SgdStep>(&call.kernel); update != nullptr && !update->gradient && !leads)
        update->rule.momentum = 0;
    }
  }
  return step;
}

}  // namespace snugnet
