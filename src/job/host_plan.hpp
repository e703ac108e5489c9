#pragma once

// What a job takes of the computer's memory, beside its arenas.

#include "graph/recipe.hpp"
#include "step/step.hpp"

namespace snugnet {

/// The weights, a checkpoint that is being saved, and mini-batches on their way.
Bytes fixed_host_bytes(const Model& model, const Step& step);

struct LoaderPlan {
  int64_t threads = 1;
  Bytes cache_bytes = 0;
};

/// Shares out the `spare` memory among threads that decode images of up to `image_bytes`, and their cache. Throws
/// DoesNotFit if there is no room for one thread.
LoaderPlan plan_loader(Bytes spare, Bytes image_bytes, const LoaderPlan& most);

}  // namespace snugnet
