#pragma once

// Snugnet's public interface: this header, the results that it includes, and the exceptions of base/error.hpp.

#include <functional>
#include <utility>

#include "api/plan_results.hpp"
#include "api/results.hpp"
#include "base/error.hpp"

namespace snugnet {

/// What every job takes. Each field is the command-line option of the same name.
struct Options {
  std::string device = "auto";     // auto, cpu, cuda or cuda:N
  std::string precision = "auto";  // auto, fp32, bf16 or fp16
  std::optional<int64_t> memory;   // bytes
  std::optional<int64_t> host_memory;
  std::optional<std::string> card;  // only for forecasts
  std::optional<uint64_t> seed;     // if none: 0 where deterministic, else a fresh one
  bool deterministic = false;
  std::vector<std::pair<std::string, std::string>> overrides;  // --set
  Warn warn = [](const std::string&) {};
};

/// What training this model would take. A plan that does not fit is a result, not an exception.
PlanResult plan(const std::filesystem::path& model, const Options& options = {});

/// The same for running it on one image.
PlanResult plan_inference(const std::filesystem::path& model, const Options& options = {});

/// Whose memory to forecast. Each field is the command-line option of the same name.
struct PlanRequest {
  std::filesystem::path model;
  std::string
      framework;      // snugnet, darknet, darknet-pjreddie or darknet-hank; if empty, Snugnet and AlexeyAB's Darknet
  std::string build;  // half, cudnn or plain; if empty, half, but plain for pjreddie's
  bool map = false;
  bool inference = false;
};

/// What Darknet would take on Options::card, or else on this machine's GPU. It needs none.
DarknetResult plan_darknet(const PlanRequest& request, const Options& options = {});

/// plan() and plan_darknet() together. Under the device "cpu", Snugnet alone.
Comparison compare(const PlanRequest& request, const Options& options = {});

/// compare(), and the figures behind it. It takes some seconds, since it plans for several budgets.
Profile profile(const PlanRequest& request, const Options& options = {});

struct SweepRequest {
  PlanRequest plan;  // its model is not read
  std::vector<std::filesystem::path> models;
  /// Keys as for Options::overrides, or `size` with values like 416 and 640x352. There is a row for each combination.
  std::vector<std::pair<std::string, std::vector<std::string>>> sweeps;
};

/// A table of the least memory that works.
SweepResult sweep(const SweepRequest& request, const Options& options = {});

struct FitRequest {
  PlanRequest plan;           // an empty framework is Snugnet
  std::string vary;           // subdivisions, size or mini-batch; if empty, subdivisions, but size for inference
  double max_slowdown = 1.3;  // for Snugnet
  std::optional<std::filesystem::path> write;  // a copy of the model, with the result and the overrides in it
};

/// The most demanding setting that fits. Throws DoesNotFit if none does.
FitResult fit(const FitRequest& request, const Options& options = {});

/// The catalogue behind Options::card.
std::vector<CardInfo> cards();

struct TrainRequest {
  std::filesystem::path data;
  std::filesystem::path model;
  std::optional<std::filesystem::path> weights;  // to start from
  std::optional<std::filesystem::path> out;      // the folder for checkpoints, in place of the .data file's
  bool resume = false;                           // prefer the last checkpoint to `weights`
  bool clear = false;                            // start the schedule afresh, whatever `weights` has seen
  bool allow_missing_labels = false;

  // All optional. An exception from any of them ends the run.
  std::function<void(const PlanResult&)> on_start;
  std::function<void(const Progress&)> on_iteration;
  std::function<void(int64_t iteration, const EvalResult&)> on_validation;
  std::function<void(const std::string&)> on_note;
};

TrainResult train(const TrainRequest& request, const Options& options = {});

struct EvalRequest {
  std::filesystem::path data;
  std::filesystem::path model;
  std::filesystem::path weights;
  float threshold = 0.25F;  // for the counts of true and false positives
  bool allow_missing_labels = false;
};

EvalResult evaluate(const EvalRequest& request, const Options& options = {});

struct PredictRequest {
  std::filesystem::path model;
  std::filesystem::path weights;
  std::vector<std::filesystem::path> images;
  float threshold = 0.25F;
  std::optional<std::filesystem::path> names;  // if none: a fitting .names file beside the model
  std::optional<std::filesystem::path> out;    // a folder for drawings, or one image's .png or .jpg
};

/// Here the precision "auto" means exact fp32, so that every device gives the same detections.
PredictResult predict(const PredictRequest& request, const Options& options = {});

struct BenchRequest {
  std::filesystem::path model;
  std::optional<int64_t> iterations;  // if none: as many as take about three seconds
  bool breakdown = false;             // also time each kind of kernel
};

/// Trains at the largest size on generated images with 20 boxes each.
BenchResult bench(const BenchRequest& request, const Options& options = {});

}  // namespace snugnet
