#pragma once

#include "api/drawing_paths.hpp"
#include "api/loaded_model.hpp"

namespace snugnet {

/// Takes a request's sources and pixels through a model, a batch at a time, and hands on each result with its drawing.
/// Not public.
PredictResult run_predictions(const PredictRequest& request, const Sources& sources, LoadedModel& model,
                              const Selection& selection, std::optional<DrawingPaths> drawings, const Warn& warn);

}  // namespace snugnet
