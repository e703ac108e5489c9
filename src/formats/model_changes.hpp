#pragma once

// How a model differs from the one that a run stored. Both must be valid.

#include "formats/model_file.hpp"

namespace snugnet {

/// The first way in which the two would give other outputs with the same weights and input, with its place in `now`.
std::optional<std::string> graph_difference(const ModelSource& before, const ModelSource& now);

/// Such as "learning_rate=0.01 (was 0.001)", for two models of one graph. The run's length, what follows from that, and
/// subdivisions do not count.
std::vector<std::string> changed_settings(const ModelSource& before, const ModelSource& now);

/// The overrides of `trained` that decide what its weights mean, such as the size and the classes. Left out are those
/// for a key that `now` sets itself, or that was edited in the file since.
std::vector<Override> overrides_to_keep(const ModelSource& trained, const ModelSource& now);

}  // namespace snugnet
