#pragma once

// The model that trained weights are for.

#include "formats/model_file.hpp"
#include "formats/run_record.hpp"
#include "tasks/data_sets.hpp"

namespace snugnet {

struct TrainedModel {
  ModelSource source;
  std::vector<std::string> names;  // as the run stored them, if it did
  TrainedData data;
};

/// The source, with the size, classes and so on that the run of these weights had from --set, unless its own overrides
/// or an edit of the file say otherwise. Notes what it takes, and warns if the run was of another graph.
TrainedModel as_trained(ModelSource source, const Path& weights, const Warn& warn, const Warn& note);

/// The model that the run of these weights stored, with further overrides. Throws InputError if there is none.
TrainedModel as_stored(const Path& weights, std::span<const Override> overrides, const Warn& warn);

/// Of the run that wrote the weights. They may be sound though it is not, so damage to it is only warned of.
std::optional<RunRecord> stored_record(const Path& weights, const Warn& warn);

/// The same for a caller that will read the weights, and hear then of any fault.
std::optional<RunRecord> readable_record(const Path& weights);

}  // namespace snugnet
