#include "job/host_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "graph/weights.hpp"
#include "job/staging.hpp"

namespace snugnet {

Bytes fixed_host_bytes(const Model& model, const Step& step) {
  // The weights and the optimiser's state are each there twice: in the device's order, and in the file's.
  const int vectors = 1 + (step.training.empty() ? 0 : model.recipe.optimiser.kept_vectors());
  return weights_bytes(model.network) * vectors * 2 + staging_bytes(step);
}

LoaderPlan plan_loader(Bytes spare, Bytes image_bytes, const LoaderPlan& most) {
  constexpr int images_in_hand = 6;  // a mosaic's four, and two more while one is converted
  const Bytes for_thread = std::max<Bytes>(images_in_hand * image_bytes, 1);
  if (spare < for_thread) {
    throw DoesNotFit(fmt::format("augmenting the largest image takes {} of the computer's memory, and {} are left",
                                 format_bytes(for_thread), format_bytes(std::max<Bytes>(spare, 0))),
                     "This is not the GPU's memory. Close other programs, or scale the largest images down.");
  }
  // Half of what is spare stays so, for other programs and for the system's cache of files.
  const int64_t threads = std::clamp<int64_t>(spare / 2 / for_thread, 1, most.threads);
  return {threads, std::max<Bytes>(std::min(most.cache_bytes, spare / 2 - threads * for_thread), 0)};
}

}  // namespace snugnet
