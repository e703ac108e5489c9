#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/eval_results.hpp"
#include "api/predict_results.hpp"

namespace snugnet {

struct MemoryPart {
  std::string name;
  int64_t bytes = 0;
};

/// A tensor that the backward pass needs.
struct TensorPlan {
  int layer = 0;  // -1: the input
  std::string what;
  int64_t bytes = 0;
  std::string fate;  // "kept", "recomputed" or "offloaded"
  std::string reason;
  int64_t tiles = 1;
};

struct PlanResult {
  std::string device;  // "cpu", "cuda:0", or "card" for one from the catalogue
  std::string device_name;
  std::string precision;
  int64_t layers = 0;
  int64_t parameters = 0;
  int64_t batch = 0;
  int64_t subdivisions = 0;
  int64_t width = 0;  // the largest size that training uses
  int64_t height = 0;

  bool fits = false;
  std::string advice;             // if it does not fit: why, and what would
  int64_t budget_bytes = 0;       // `memory`, but no more than is free; else what is free less a margin
  int64_t device_bytes = 0;       // on a GPU as nvidia-smi would show; on the CPU the arena
  int64_t device_bytes_high = 0;  // a bound that the run will not pass
  int64_t allocated_bytes = 0;    // the arena
  int64_t unplanned_bytes = 0;    // the arena if no two tensors shared memory
  int64_t floor_bytes = 0;        // the least `memory` that works
  int64_t host_bytes = 0;         // offloaded tensors, weights and mini-batches; the image cache comes on top
  double slowdown = 1;            // against the fastest plan
  std::vector<MemoryPart> parts;  // they add up to device_bytes

  int64_t fastest_bytes = 0;  // the least `memory` at which nothing is given up
  int floor_layer = -1;       // whose turn it is when the floor is reached
  int64_t recomputed_bytes = 0;
  int64_t offloaded_bytes = 0;      // optimiser state included
  std::vector<TensorPlan> tensors;  // at the largest size
  bool inference = false;
  bool host_fits = true;            // if not, it is the computer's memory that lacks
  int ranks = 1;                    // the figures are those of each
  double estimated_seconds = 0;     // of a training iteration, by the roofline model that plans go by
  int64_t untiled_floor_bytes = 0;  // the least `memory` that works without tiles
  int64_t tile_bytes = 0;           // the most that a tile holds, if any tensor is cut into tiles
  int64_t link_bytes = 0;           // that an iteration moves in the busier direction, to the host or from it
};

/// A built-in model, at its usual size, batch and classes.
struct ModelInfo {
  std::string name;
  std::string backbone;    // its name at huggingface.co
  int64_t operations = 0;  // multiplications and additions for one image, in convolutions and linear layers
  PlanResult plan;         // for training it
};

struct CardInfo {
  std::string name;
  std::string capability;  // such as "7.5"
  int64_t usable_bytes = 0;
  bool measured = false;   // whether its memory figures were read off such a card
  bool supported = false;  // whether this build can train on it
};

/// All calls of one kind of kernel, in one iteration.
struct KernelTime {
  std::string name;
  int64_t calls = 0;
  double seconds = 0;            // with nothing running beside them
  int64_t bytes = 0;             // the fewest that they must read and write
  double estimated_seconds = 0;  // by the roofline model that plans go by
  int layer = -1;                // if it is of one layer's calls only
};

struct BenchResult {
  std::string device;
  std::string precision;
  int64_t iterations = 0;  // that were timed
  double images_per_second = 0;
  int64_t allocated_bytes = 0;
  int64_t device_bytes = 0;         // the most that was measured
  std::vector<KernelTime> kernels;  // if asked for, the slowest first
  std::vector<KernelTime> layers;   // the same for each layer, in the order of the first calls
  double seconds_per_iteration = 0;
};

struct BestWeights {
  std::filesystem::path weights;
  EvalResult validation;
};

struct TrainResult {
  std::string device;
  std::string precision;
  uint64_t seed = 0;
  int64_t iterations = 0;       // the number of the last one
  int64_t skipped_updates = 0;  // lost to an overflow in fp16
  double first_loss = 0;
  double loss = 0;
  double images_per_second = 0;  // with loading, without validation and saving
  int64_t allocated_bytes = 0;
  int64_t device_bytes = 0;     // the most that was measured
  std::optional<double> map50;  // of the final weights, if they are a detector's and were validated
  std::filesystem::path weights;
  std::optional<EvalResult> validation;  // of the final weights
  bool stopped = false;                  // by `should_stop`, before the end; `weights` is then what it saved
  int rank = 0;                          // any but the first knows only its device and the iterations
  int ranks = 1;
  std::optional<BestWeights> best;                   // if the run has validated
  std::optional<std::filesystem::path> earlier_run;  // the folder to which it moved an earlier run's files
  std::optional<std::filesystem::path> report;       // the page that it wrote at its end
};

struct Progress {
  int64_t iteration = 0;
  int64_t iterations = 0;
  double loss = 0;
  double average_loss = 0;
  double learning_rate = 0;
  double images_per_second = 0;
  double seconds_left = 0;
  int64_t device_bytes = 0;
  double seconds = 0;  // of this iteration
  int64_t images_seen = 0;
  double epochs = 0;
  int64_t host_bytes = 0;  // resident
};

struct ExportedTensor {
  std::string name;
  std::vector<int64_t> shape;  // of one image; the batch comes before it, and may have any size
};

struct ExportResult {
  std::filesystem::path path;
  int64_t file_bytes = 0;
  int opset = 0;
  ExportedTensor input;
  std::vector<ExportedTensor> outputs;
  std::map<std::string, std::string> metadata;  // as in the file
  int64_t tensors = 0;                          // in a safetensors file, for which the four fields above are empty
};

struct AnchorResult {
  std::vector<std::array<float, 2>> anchors;  // widths and heights, the smallest first
  double average_iou = 0;                     // of each box with its nearest anchor
  int64_t images = 0;
  std::vector<int64_t> boxes;  // of each class
};

/// What a .data file says of validation.
struct ValidationList {
  std::vector<std::filesystem::path> images;
  std::vector<std::string> names;
  std::filesystem::path results;  // its `results`
  std::string format;             // its `eval`, if it has one
};

}  // namespace snugnet
