#pragma once

// Finds the names of a trained model's classes.

#include <optional>
#include <vector>

#include "tasks/task.hpp"
#include "train/trained_model.hpp"

namespace snugnet {

/// Whether its predictions have any. If not, warns of a file of names that was `given` in vain.
bool has_class_names(const tasks::Task& task, const std::optional<Path>& given, const Warn& warn);

/// Those in `given`; else those that the run left in a file beside the weights, or in their state; else a fitting
/// .names file's beside the model; else numbered ones.
std::vector<std::string> class_names(const std::optional<Path>& given, const TrainedModel& model, const Path& weights,
                                     size_t classes, const Warn& note);

}  // namespace snugnet
