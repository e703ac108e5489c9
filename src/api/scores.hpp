#pragma once

#include "api/results.hpp"
#include "metrics/average_precision.hpp"

namespace snugnet {

/// Not public.
EvalResult to_result(const DetectionScore& score, const std::vector<std::string>& names, int64_t images);

}  // namespace snugnet
