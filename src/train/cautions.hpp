#pragma once

// What does not keep a run from starting, but is seldom meant.

#include "formats/model_file.hpp"
#include "tasks/data_sets.hpp"

namespace snugnet {

/// The run's length must be known.
void warn_of_recipe(const ModelSource& source, const Model& model, const Warn& warn);

/// `model` may be null. Without `is_whole`, a fault may have hidden a class, so none is missed.
void warn_of_data(const DataSets& data, const Model* model, bool is_whole, const Warn& warn);

}  // namespace snugnet
