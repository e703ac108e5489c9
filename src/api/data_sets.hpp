#pragma once

#include <memory>

#include "api/snugnet.hpp"
#include "data/data_file.hpp"
#include "data/image_set.hpp"
#include "data/sample_source.hpp"
#include "train/inference.hpp"

namespace snugnet {

struct Scoring {
  float threshold = 0.25F;
  float iou_threshold = 0.5F;
  int64_t recall_points = 0;
  bool votes = true;  // if the model has a vote at all
};

/// What a job's DATA holds, in the form that its model's task needs. Not public.
class DataSets {
 public:
  explicit DataSets(DataFile file) : file_(std::move(file)) {}
  virtual ~DataSets() = default;

  /// For a folder or a CSV file, one that is made up to fit.
  const DataFile& file() const { return file_; }

  // Null if absent, or not wanted.
  virtual const ImageSet* training() const = 0;
  virtual const ImageSet* validation() const = 0;

  virtual std::unique_ptr<SampleSource> samples(uint64_t seed, Bytes cache_bytes) const = 0;
  virtual EvalResult score(Inference& inference, const Scoring& scoring) const = 0;

 private:
  DataFile file_;
};

struct DataWanted {
  bool training = false;  // if so it must be there, and if not the validation set must
  bool validation = true;
  bool allow_missing_labels = false;
  bool must_validate = false;  // as in TrainRequest
};

/// `data` is a .data file; for a classifier, also a folder; for a pose model, also a folder or a CSV file. The model
/// must outlive the result. Throws InputError.
std::unique_ptr<DataSets> read_data_sets(const Path& data, const Model& model, const DataWanted& wanted,
                                         const Warn& warn);

/// Each throws an InputError if the file names none.
const Path& training_list_of(const DataFile& file);
const Path& validation_list_of(const DataFile& file);

}  // namespace snugnet
