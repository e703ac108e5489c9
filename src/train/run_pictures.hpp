#pragma once

#include "tasks/data_sets.hpp"

namespace snugnet {

/// Throws InputError if a run's chart or the pictures of its samples would replace one of its inputs. Not public.
void check_pictures_spare_inputs(const TrainRequest& request, const DataSets& data);

}  // namespace snugnet
