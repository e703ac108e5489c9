#pragma once

#include "api/snugnet.hpp"
#include "data/audit.hpp"
#include "formats/model_file.hpp"

namespace snugnet {

/// `train DATA WEIGHTS` has them in the place of MODEL.
TrainRequest with_weights_in_place(TrainRequest request);

/// The request's MODEL. Where it names none, the built-in model that its weights or its resumed run are of, or else one
/// for its data. Throws InputError.
ModelSource choose_model(const TrainRequest& request, std::vector<Override> overrides);

/// A size alone, such as "small", is of the kind of model that trained these weights. Any other MODEL stays as it is.
Path model_of_weights(const Path& given, const Path& weights);

/// The model that `train` would make of this data and the `given` MODEL, if any, but for the pretrained weights.
ModelSource model_for_data(const Path& data, const Path& given, std::vector<Override> overrides, int ranks,
                           const Audit& audit);

}  // namespace snugnet
