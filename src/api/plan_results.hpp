#pragma once

// The answers to "how much memory?" and "what fits?". Sizes are in bytes; on a GPU, as nvidia-smi would show them.

#include <utility>

#include "api/results.hpp"

namespace snugnet {

struct DarknetResult {
  std::string framework;  // "darknet", "darknet-pjreddie" or "darknet-hank"
  std::string build;      // "half", "cudnn" or "plain"
  bool inference = false;
  std::string device_name;
  bool device_assumed = false;  // no card was named or found
  int64_t layers = 0;
  int64_t parameters = 0;
  int64_t batch = 0;
  int64_t subdivisions = 0;
  int64_t width = 0;  // the largest size that the run uses
  int64_t height = 0;

  std::optional<int64_t> budget_bytes;  // none with neither a card nor `memory`
  bool fits = false;                    // whether even device_bytes_high is within the budget, if there is one
  std::string verdict;                  // "fits", "may not fit", "does not fit", or without a budget "unknown"
  std::vector<std::string> reasons;     // sentences: why it takes this much, and what would help

  int64_t device_bytes = 0;
  int64_t device_bytes_high = 0;
  int64_t allocated_bytes = 0;  // the peak of its own cudaMalloc calls
  int64_t host_bytes = 0;
  std::vector<MemoryPart> parts;  // they add up to device_bytes
};

/// Snugnet and Darknet side by side. A side that cannot run the model says why, but one of them can.
struct Comparison {
  std::optional<PlanResult> snugnet;         // as plan() gives it
  std::optional<PlanResult> snugnet_on_gpu;  // on Darknet's card, where `snugnet` is for the CPU
  std::string snugnet_refusal;
  std::optional<DarknetResult> darknet;
  std::string darknet_refusal;

  /// The plan to hold against Darknet's need.
  const std::optional<PlanResult>& rival() const { return snugnet_on_gpu ? snugnet_on_gpu : snugnet; }
};

struct FitResult {
  std::string framework;
  std::string device_name;
  int64_t budget_bytes = 0;
  int64_t batch = 0;
  int64_t subdivisions = 0;
  int64_t width = 0;  // as written in the model file
  int64_t height = 0;
  int64_t device_bytes = 0;
  int64_t device_bytes_high = 0;
  std::optional<double> slowdown;                            // Snugnet's
  std::string next_step;                                     // a sentence on what is just out of reach, if anything
  std::vector<std::pair<std::string, std::string>> changes;  // the keys that the search changed
  std::optional<std::filesystem::path> written;
};

struct SweepRow {
  std::string model;                // the file's name
  std::vector<std::string> values;  // for each key
  // Absent where that side was not asked for, or cannot run the model.
  std::optional<int64_t> darknet_bytes;
  std::optional<int64_t> darknet_bytes_high;
  std::optional<int64_t> floor_bytes;
  std::optional<int64_t> fastest_bytes;
};

struct SweepResult {
  std::string device_name;
  std::vector<std::string> keys;
  bool has_darknet = false;
  bool has_snugnet = false;
  std::vector<SweepRow> rows;
  std::string framework;  // Darknet's, as in DarknetResult; empty if no row has its figures
  std::string build;
  bool inference = false;
};

/// One call of Snugnet's step.
struct Moment {
  int layer = 0;  // -1: none
  bool backward = false;
  std::vector<MemoryPart> parts;  // in use in the arena
};

struct LayerShare {
  std::string kind;
  std::string shape;  // of its output, such as "304x304x64"
  int line = 0;
  int64_t darknet_bytes = 0;
  // Snugnet's: its weights and optimiser state, and by their fate the tensors that the backward pass needs.
  int64_t lasting_bytes = 0;
  int64_t kept_bytes = 0;
  int64_t recomputed_bytes = 0;
  int64_t offloaded_bytes = 0;
};

struct BudgetPoint {
  int64_t budget_bytes = 0;
  double slowdown = 1;
};

/// All that there is to tell of a model's memory, at the largest size.
struct Profile {
  std::string model;  // the file's name
  Comparison comparison;
  std::vector<Moment> step;  // empty, like `curve`, if Snugnet cannot run the model
  std::vector<LayerShare> layers;
  std::vector<BudgetPoint> curve;  // from the floor to the fastest plan
};

}  // namespace snugnet
