#pragma once

// The model that trained weights are for.

#include "formats/model_file.hpp"

namespace snugnet {

struct TrainedModel {
  ModelSource source;
  std::vector<std::string> names;  // as the run stored them, if it did
};

/// The source, with the size, classes and so on that the run of these weights had from --set, unless its own overrides
/// or an edit of the file say otherwise. Notes what it takes, and warns if the run was of another graph.
TrainedModel as_trained(ModelSource source, const Path& weights, const Warn& warn, const Warn& note);

}  // namespace snugnet
