#include "tasks/pose/pose_data.hpp"

#include <cmath>
#include <utility>

#include "data/written_path.hpp"
#include "tasks/data_lists.hpp"
#include "tasks/pose/pose_samples.hpp"
#include "tasks/pose/pose_score.hpp"

namespace snugnet {
namespace {

class PoseData final : public DataSets {
 public:
  PoseData(const tasks::Task& task, DataFile file, SetPair<JointSet> sets)
      : DataSets(task, std::move(file), sets.training.get(), sets.validation.get()), sets_(std::move(sets)) {}

  std::unique_ptr<SampleSource> samples(const Model& model, uint64_t seed, Bytes cache_bytes) const override {
    return std::make_unique<PoseSamples>(*sets_.training, model, seed, cache_bytes);
  }

  EvalResult score(Inference& inference, const Model& model, const Scoring& scoring) const override {
    return score_poses(inference, model, *sets_.validation, file().names, scoring);
  }

  bool targets_need_images() const override { return true; }  // joints are in pixels

 private:
  TargetCounts count_targets(Split split) const override {
    const JointSet& set = sets_[split];
    std::vector<int64_t> counts(set.joint_count());
    for (int64_t index = 0; index < set.size(); ++index) {
      const std::vector<Point> joints = set.joints(index);
      for (size_t joint = 0; joint < joints.size(); ++joint) counts[joint] += std::isnan(joints[joint].x) ? 0 : 1;
    }
    return {counts};
  }

  SetPair<JointSet> sets_;
};

DataFile joints_files(const Path& data, const DataWanted& wanted, const Audit& audit) {
  DataFile file = {.path = data, .backup = "backup"};
  if (is_directory(data)) {
    file.train = data / "train_joints.csv";
    const Path test = data / "test_joints.csv";
    if (!wanted.training || is_file(test)) file.valid = test;
  } else if (is_csv(data)) {
    (wanted.training ? file.train : file.valid) = data;
  } else {
    return read_data_file(data, 0, audit, wanted.lists());
  }
  return file;
}

}  // namespace

std::unique_ptr<DataSets> read_pose_data(const tasks::Task& task, const Path& data, int64_t joints,
                                         const DataWanted& wanted, const Audit& audit) {
  require_file_or_folder(data);
  DataFile file = joints_files(data, wanted, audit);
  std::vector<std::string> names = wanted.trained_names;
  if (names.empty() && !wanted.training && file.train) {  // its header gives the order that the weights learnt
    Audit unheard = Warn([](const std::string&) {});
    unheard.on_fault = [](const Fault&) {};
    unheard.attempt("list", [&] { names = JointSet(*file.train, joints, unheard).joint_names(); });
  }
  auto sets = read_lists<JointSet>(file, wanted, audit, [&](const Path& csv, Split) {
    auto set = std::make_unique<JointSet>(csv, joints, audit, names);
    if (names.empty()) names = set->joint_names();
    return set;
  });
  file.names = std::move(names);
  return std::make_unique<PoseData>(task, std::move(file), std::move(sets));
}

}  // namespace snugnet
