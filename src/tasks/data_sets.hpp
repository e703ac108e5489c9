#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/results.hpp"
#include "base/bytes.hpp"
#include "data/data_file.hpp"
#include "data/image_set.hpp"
#include "data/sample_source.hpp"
#include "data/typical_size.hpp"
#include "graph/recipe.hpp"
#include "tasks/inference.hpp"
#include "tasks/scoring.hpp"

namespace snugnet {

namespace tasks {
class Task;
}

enum class Split : uint8_t { training, validation };

/// What a run stored of its data.
struct TrainedData {
  std::vector<uint64_t> image_marks;  // of its training set
  bool held_out = false;
  bool is_unrecorded = false;  // it goes on, from a checkpoint that says neither
};

struct DataWanted {
  bool training = false;  // if so it must be there, and if not the validation set must
  bool validation = true;
  bool allow_missing_labels = false;
  bool must_validate = false;              // as in TrainRequest
  std::vector<std::string> trained_names;  // of the classes or joints, as a run stored them
  TrainedData trained;                     // by the run that is scored, or that goes on
  int64_t least_classes = 0;               // for labels that come with neither names nor a count
  bool ignore_orientation = false;

  Lists lists() const { return {training, validation}; }
};

struct TargetCounts {
  std::vector<int64_t> counts;  // as in SetSummary
  int64_t background_images = 0;
  int64_t most_boxes = 0;
};

/// A class or joint whose name is not the one that a run stored.
struct RenamedLabel {
  int64_t index = 0;
  std::string was, is;
};

/// The training and validation sets of a command's DATA. Each task has a subclass, which knows their targets.
class DataSets {
 public:
  virtual ~DataSets() = default;

  const tasks::Task& task() const { return task_; }
  /// For a folder or a CSV file, one that is made up to fit.
  const DataFile& file() const { return file_; }

  /// Those of the classes or joints. Empty where they have only numbers.
  std::vector<std::string> given_names() const;
  std::optional<RenamedLabel> first_renamed(std::span<const std::string> trained) const;

  // Null if absent, not wanted, or reported as unreadable.
  ImageSet* training() const { return training_; }
  ImageSet* validation() const { return validation_; }
  /// Has both read their images as they are stored.
  void ignore_orientation();

  /// They are counted once, so ask only after bad images have been left out.
  const TargetCounts& targets(Split split) const;

  /// The training set, augmented. The model must outlive the samples.
  virtual std::unique_ptr<SampleSource> samples(const Model& model, uint64_t seed, Bytes cache_bytes) const = 0;
  /// Of the validation set.
  virtual EvalResult score(Inference& inference, const Model& model, const Scoring& scoring) const = 0;

  /// Keys and values of the model that would otherwise lose some of the training set's targets.
  virtual std::vector<std::pair<std::string, std::string>> needed_settings(const Model& /*model*/) const { return {}; }
  /// The input that suits the training set, for a model that is usually run at a square of this side.
  virtual Proportions suited_size(double usual_side) const { return {usual_side}; }
  /// The value of `anchors` that suits the training set. Throws InputError if the model has none.
  virtual std::string best_anchors(const Model& model) const;

  /// What is seldom meant. `model` may be null. Without `is_whole`, a fault may have hidden some targets.
  virtual void warn_of_targets(const Model* /*model*/, bool /*is_whole*/, const Warn& /*warn*/) const {}
  /// Whether no file of the user's lists the names, so that a run must write them beside its weights.
  virtual bool run_keeps_names() const { return false; }
  /// Whether the targets can be checked only against their decoded images.
  virtual bool targets_need_images() const { return false; }

 protected:
  /// The subclass owns the sets.
  DataSets(const tasks::Task& task, DataFile file, ImageSet* training, ImageSet* validation);

  /// `where` is such as "the training set".
  void warn_of_absent_classes(Split split, std::string_view where, const Warn& warn) const;

 private:
  virtual TargetCounts count_targets(Split split) const = 0;

  const tasks::Task& task_;
  DataFile file_;
  ImageSet* training_;
  ImageSet* validation_;
  mutable std::array<std::optional<TargetCounts>, 2> targets_;
};

}  // namespace snugnet
