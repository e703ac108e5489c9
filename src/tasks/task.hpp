#pragma once

// What a kind of model learns from and what it predicts. Each kind is a folder here, and a row in table.cpp.
//
//   const tasks::Task& task = tasks::task_of(model.network);
//   const auto data = task.read_data("obj.data", model, {.training = true}, audit);
//   const auto samples = data->samples(model, seed, cache_bytes);   // to train on
//   const EvalResult scores = data->score(inference, model, {});

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "tasks/data_sets.hpp"

namespace snugnet::tasks {

/// What messages, files and reports say of a task.
struct Traits {
  std::string_view model;           // "a detector"
  std::string_view outputs;         // as answers_of() gives them: "boxes"
  std::string_view targets;         // what `check` counts: "known joints"
  std::string_view label;           // what the data's names name: "class"
  std::string_view count_key;       // the setting that counts those: "classes"
  std::string_view score_key;       // in the metrics file: "map50"
  std::string_view score_name;      // on the chart: "mAP"
  std::string_view drawing_suffix;  // of the files that `predict` draws; empty if there is nothing to draw
  std::string_view darknet_family;  // Darknet's commands for it, if it has any: "detector"
  std::string_view length_advice = "Set max_batches to the number of iterations, or pass --set epochs=N.";
  bool has_classes = true;  // so that predictions need their names
  bool has_boxes = false;   // so that an image has any number of targets
};

/// The lengths of a SampleSlot's targets.
struct TargetSizes {
  int64_t boxes = 0;
  int64_t values = 0;
};

/// How a network's outputs become predictions. Each task reads the fields that apply to it.
struct Decoding {
  std::span<const std::string> names;  // of the classes
  float threshold = 0;                 // the rest as in PredictRequest
  std::optional<float> most_overlap;
  int64_t top = 1;
  std::function<bool(int class_id)> skips_class;
};

struct Prediction {
  ImageResult result;                // without its paths
  std::function<void(Image&)> draw;  // on the image in RGB; only if the task has a `drawing_suffix`
};

using OnPrediction = std::function<void(int64_t index, Prediction)>;
using Metadata = std::map<std::string, std::string>;

class Task {
 public:
  explicit Task(const Traits& words) : traits(words) {}
  virtual ~Task() = default;

  const Traits traits;

  /// How many classes, or whatever else its labels are, the network has.
  virtual int64_t label_count(const Network& network) const { return network.classes(); }

  /// Reads a command's DATA. Throws InputError for a fault after which nothing more can be read.
  virtual std::unique_ptr<DataSets> read_data(const Path& data, const Model& model, const DataWanted& wanted,
                                              const Audit& audit) const = 0;
  /// The same without a model. Null unless the file alone shows that it is for this task.
  virtual std::unique_ptr<DataSets> read_data_alone(const DataFile& /*file*/, const DataWanted& /*wanted*/,
                                                    const Audit& /*audit*/) const {
    return nullptr;
  }

  virtual TargetSizes target_sizes(const Model& model) const = 0;
  /// Draws a training sample's targets on its picture, in RGB. Returns what the picture's name should say of them.
  virtual std::string show_targets(const SampleSlot& sample, const Network& network, std::span<const std::string> names,
                                   Image& picture) const = 0;

  /// Calls `take` for each image in order. A prediction can be drawn only during that call.
  virtual void predict(Inference& inference, const Model& model, const ImageSet& images, const Decoding& decoding,
                       const OnPrediction& take) const = 0;

  /// What a program round the exported graph must know to resize and decode as predict() does.
  virtual Metadata export_metadata(const Model& model) const = 0;
};

/// By the type of its head. There must be one.
const Task& task_of(const Network& network);

/// Throws InputError if the network of this model file has no head, and so no task.
void require_head(const Network& network, const std::string& file);

/// Tells DATA from a model file, where an argument may be either.
bool is_data_set(const Path& path);

/// What DATA shows by itself of the model that it needs.
struct DataKind {
  std::string_view model;  // "detector" or "classifier"
  int64_t classes = 0;     // 0 if only reading the labels tells
};

/// Throws InputError if it shows too little.
DataKind kind_of_data(const Path& data);

/// For when the model is faulty: some .data files can be checked without it. Otherwise null.
std::unique_ptr<DataSets> read_data_without_model(const Path& data, const DataWanted& wanted, const Audit& audit);

}  // namespace snugnet::tasks
