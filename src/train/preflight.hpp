#pragma once

#include "data/image_check.hpp"
#include "formats/run_record.hpp"
#include "job/job.hpp"
#include "tasks/data_sets.hpp"
#include "train/checkpoints.hpp"
#include "train/starting_point.hpp"

namespace snugnet {

/// The set-up of a run, for `train` and for `check` alike: it reads, plans and checks, the quick things first.
class Preflight {
 public:
  enum class Purpose : uint8_t {
    /// It claims the checkpoints, and throws the faults of the first stage that has any. Every part is then there.
    training,
    /// It changes none of the user's files, and goes on past faults. A part that could not be made is absent.
    checking,
    /// For a rank whose leader checks all: only the model, the training set and the plan.
    following
  };

  /// Without a `context`, it opens the device once the files have been read.
  Preflight(const TrainRequest& request, const RunSettings& settings, Purpose purpose,
            std::optional<DeviceContext> context = {});

  /// 0 unless they are known.
  int64_t iterations_ahead() const;
  double epochs_ahead() const;

  /// Of any image in either set, decoded.
  Bytes largest_image_bytes() const;

  ModelSource source;
  std::unique_ptr<Model> model;  // as the job settled it, once there is one
  std::unique_ptr<DataSets> data;
  std::unique_ptr<Job> job;
  std::unique_ptr<RunFolder> folder;
  std::unique_ptr<Checkpoints> checkpoints;
  StartingPoint start;
  ImageSurvey training_images, validation_images;
  std::vector<Fault> faults;

 private:
  void read_model();
  void parse(const Warn& warn);
  void read_data();
  void follow_data();
  void follow_built_in(int ranks);
  void count_iterations();
  void plan_memory(std::optional<DeviceContext> context);
  void find_start();
  void decode_images();
  void check_pictures();
  void give_cautions() const;
  void end_stage() const;
  std::optional<Path> resumed_weights(const Path& checkpoints_folder) const;
  /// What the checkpoint from which the schedule will go on has stored.
  std::optional<RunRecord> continued_run(const Path& checkpoints_folder) const;
  bool is_of_data(const RunRecord& run) const;
  bool starts_from_built_in_result() const;
  /// Where the data has decided the classes, weights for others can only be meant for fine-tuning. So can a built-in
  /// model's from other data, and its results.
  TrainRequest request_for_start() const;
  int64_t training_size() const;
  Path checkpoint_folder() const;

  const TrainRequest& request_;
  const RunSettings& settings_;
  Purpose purpose_;
  Audit audit_;
  std::optional<hub::Pretrained> pretrained_;
};

/// The kind of the fault that is no fault of a file.
inline constexpr std::string_view memory_fault = "memory";

}  // namespace snugnet
