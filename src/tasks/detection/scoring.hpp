#pragma once

#include "tasks/data_sets.hpp"
#include "tasks/detection/detection_set.hpp"

namespace snugnet {

EvalResult score_detector(Inference& inference, const Model& model, const DetectionSet& set,
                          std::span<const std::string> names, const Scoring& scoring);

}  // namespace snugnet
