#pragma once

// The settings of a model that its data decides. They join the overrides, so a run stores them like those of --set.

#include "formats/run_record.hpp"
#include "tasks/data_sets.hpp"

namespace snugnet {

/// Whether --set, or the run that is scored, has fixed the count of classes.
bool sets_classes(const ModelSource& source);

/// Gives the heads the classes of a data set's folder. Returns whether that changed the source. Throws InputError if
/// their count is `fixed` at another.
bool follow_classes(ModelSource& source, const Model& model, const DataSets& data, bool fixed, const Warn& note);

/// The same for room for all targets, unless --set says otherwise.
bool make_room_for_targets(ModelSource& source, const Model& model, const DataSets& data, const Warn& note);

/// For anchors=auto. A run that goes on from `earlier` keeps its anchors, also if the data has grown.
void choose_anchors(ModelSource& source, const Model& model, const DataSets& data,
                    const std::optional<RunRecord>& earlier, const Warn& note);

/// Adds an override, unless the key has one. Returns whether it did.
bool settle(ModelSource& source, const std::string& key, const std::string& value);

/// The last of the overrides for this key.
const Override* find_override(const ModelSource& source, std::string_view key);

}  // namespace snugnet
