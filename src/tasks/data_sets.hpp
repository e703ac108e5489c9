#pragma once

#include <memory>

#include "api/snugnet.hpp"
#include "data/data_file.hpp"
#include "data/image_set.hpp"
#include "data/sample_source.hpp"
#include "tasks/inference.hpp"

namespace snugnet {

struct Scoring {
  float threshold = 0.25F;
  float iou_threshold = 0.5F;
  int64_t recall_points = 0;
  bool votes = true;  // if the model has a vote at all
  bool counts_absent_classes = false;
};

struct TargetCounts {
  std::vector<int64_t> counts;  // as in SetSummary
  int64_t background_images = 0;
  int64_t most_boxes = 0;
};

/// What a job's DATA holds, in the form that its model's task needs. Not public.
class DataSets {
 public:
  explicit DataSets(DataFile file) : file_(std::move(file)) {}
  virtual ~DataSets() = default;

  /// For a folder or a CSV file, one that is made up to fit.
  const DataFile& file() const { return file_; }
  virtual Task task() const = 0;
  /// Those of the classes or joints. Empty where they have only numbers.
  std::vector<std::string> given_names() const;

  // Null if absent, not wanted, or reported as unreadable.
  virtual ImageSet* training() = 0;
  virtual ImageSet* validation() = 0;
  /// Has both read their images as they are stored.
  void ignore_orientation();

  virtual TargetCounts count_targets(bool of_training) const = 0;
  /// The model must outlive them.
  virtual std::unique_ptr<SampleSource> samples(const Model& model, uint64_t seed, Bytes cache_bytes) const = 0;
  virtual EvalResult score(Inference& inference, const Model& model, const Scoring& scoring) const = 0;

 private:
  DataFile file_;
};

struct DataWanted {
  bool training = false;  // if so it must be there, and if not the validation set must
  bool validation = true;
  bool allow_missing_labels = false;
  bool must_validate = false;              // as in TrainRequest
  std::vector<std::string> trained_names;  // of the classes or joints, as a run stored them
};

/// `data` is a .data file; for a classifier, also a folder; for a pose model, also a folder or a CSV file. Throws
/// InputError for a fault after which nothing more can be read.
std::unique_ptr<DataSets> read_data_sets(const Path& data, const Model& model, const DataWanted& wanted,
                                         const Audit& audit);

/// For when the model is faulty: a detector's or a classifier's .data file can be checked without it. Otherwise null.
std::unique_ptr<DataSets> read_data_sets_without_model(const Path& data, const DataWanted& wanted, const Audit& audit);

/// One that throws the first fault.
Audit audit_for(const Options& options);

/// Each throws an InputError if the file names none.
const Path& training_list_of(const DataFile& file);
const Path& validation_list_of(const DataFile& file);

}  // namespace snugnet
