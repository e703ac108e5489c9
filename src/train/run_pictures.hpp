#pragma once

#include "api/snugnet.hpp"
#include "tasks/data_sets.hpp"

namespace snugnet {

/// Throws InputError if a run's chart or the pictures of its samples would replace one of its inputs.
void check_pictures_spare_inputs(const TrainRequest& request, const DataSets& data);

}  // namespace snugnet
