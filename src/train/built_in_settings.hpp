#pragma once

// A built-in model's recipe follows its data, and never its device. What is chosen joins the overrides, as in
// data_settings.hpp, and --set always comes first.

#include "formats/model_file.hpp"
#include "hub/pretrained.hpp"
#include "tasks/data_sets.hpp"

namespace snugnet {

/// Takes those of an earlier run's overrides whose keys are `chosen`.
void keep_settings(ModelSource& source, const ModelSource& earlier,
                   const std::function<bool(const std::string&)>& chosen);

/// A run that goes on keeps all that it was given or chose, also if its data has grown.
void keep_recipe(ModelSource& source, const ModelSource& earlier);

/// Takes the architecture and the input's scaling from the weights' config. Throws InputError if `backbone` is set to
/// another.
void suit_pretrained(ModelSource& source, const Model& model, const hub::Pretrained& pretrained);

/// Chooses the size, the batch, the length and the mirroring. Each of the `ranks` gets a mini-batch.
void suit_data(ModelSource& source, const Model& model, const DataSets& data, int ranks);

/// One line, in the words of --set.
std::string describe_recipe(const ModelSource& source, const Model& model);

}  // namespace snugnet
