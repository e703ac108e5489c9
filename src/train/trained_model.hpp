#pragma once

// The model that trained weights are for. Not public.

#include "api/snugnet.hpp"
#include "formats/model_file.hpp"

namespace snugnet {

struct TrainedModel {
  ModelSource source;
  std::vector<std::string> names;  // as the run stored them, if it did
};

/// The model file, with the size, classes and so on that the run of these weights had from --set, unless the options or
/// an edit of the file say otherwise. Notes what it takes, and warns if the run was of another graph.
TrainedModel read_trained_model(const Path& model, const Path& weights, const Options& options);

}  // namespace snugnet
