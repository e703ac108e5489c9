#pragma once

// Turns Options, which go no further than api/, into what the stages take. Not public.

#include <string>
#include <utility>
#include <vector>

#include "api/snugnet.hpp"
#include "data/audit.hpp"
#include "forecast/darknet_job.hpp"
#include "tasks/data_sets.hpp"
#include "train/settings.hpp"
#include "train/trained_model.hpp"

namespace snugnet {

JobSettings job_settings(const Options& options);
RunSettings run_settings(const Options& options);

/// subdivisions=auto is left to the job, anchors=auto to training, and the other overrides to the reader of the file.
bool is_auto_subdivisions(const std::pair<std::string, std::string>& setting);
std::vector<Override> file_overrides(const Options& options);

ModelSource read_model_source(const Path& file, const Options& options);
/// For a job that reads no data, a data set stands for the built-in model that `train` would choose for it.
ModelSource planned_source(const Path& given, const Options& options);
/// With the settings of the run that trained these weights. If `file` is empty, the model that that run stored.
TrainedModel read_trained_model(const Path& file, const Path& weights, const Options& options);

struct ScoredInputs {
  Model model;
  std::unique_ptr<DataSets> data;  // with a validation set
};

/// The model as it was trained, and the data to score it on.
ScoredInputs read_scored_inputs(const EvalRequest& request, const Options& options, const Audit& audit);

/// These refuse a network without a head.
Model parse_model_with_head(const ModelSource& source, const Warn& warn);
Model read_model(const Path& file, const Options& options);
Model planned_model(const Path& given, const Options& options);

/// Throws InputError for an unknown build, or a build or a flag that the fork lacks.
DarknetRun darknet_run_of(const PlanRequest& request);
DarknetJob darknet_job(const PlanRequest& request, const Options& options);

/// One that throws the first fault.
Audit audit_for(const Options& options);

/// The same options, but a warning that two readers of one file both give is passed on once.
Options warning_once(Options options);

}  // namespace snugnet
