#include "tasks/data_sets.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "data/written_path.hpp"
#include "tasks/classification/class_folders.hpp"
#include "tasks/classification/class_samples.hpp"
#include "tasks/classification/classifier.hpp"
#include "tasks/classification/packed_sets.hpp"
#include "tasks/detection/augmented_samples.hpp"
#include "tasks/detection/detector.hpp"
#include "tasks/pose/pose_estimator.hpp"
#include "tasks/pose/pose_samples.hpp"

namespace snugnet {
namespace {

ImageSet* images_of(ImageSet* set) { return set; }
ImageSet* images_of(ClassSet* set) { return set != nullptr ? &set->images() : nullptr; }

TargetCounts counts_of(const DetectionSet& set, const DataFile& file) {
  TargetCounts counted = {std::vector<int64_t>(file.names.size())};
  for (int64_t index = 0; index < set.size(); ++index) {
    const std::vector<TargetBox> targets = set.targets(index);
    for (const TargetBox& target : targets) ++counted.counts[target.class_id];
    counted.background_images += targets.empty() ? 1 : 0;
    counted.most_boxes = std::max<int64_t>(counted.most_boxes, std::ssize(targets));
  }
  return counted;
}

TargetCounts counts_of(const ClassSet& set, const DataFile& file) {
  std::vector<int64_t> counts(file.names.size());
  for (int64_t index = 0; index < set.images().size(); ++index) ++counts[set.class_of(index)];
  return {counts};
}

TargetCounts counts_of(const JointSet& set, const DataFile& /*file*/) {
  std::vector<int64_t> counts(set.joint_count());
  for (int64_t index = 0; index < set.size(); ++index) {
    const std::vector<Point> joints = set.joints(index);
    for (size_t joint = 0; joint < joints.size(); ++joint) counts[joint] += std::isnan(joints[joint].x) ? 0 : 1;
  }
  return {counts};
}

std::unique_ptr<SampleSource> samples_of(const DetectionSet& set, const Model& model, uint64_t seed,
                                         Bytes cache_bytes) {
  return std::make_unique<AugmentedSamples>(set, model.recipe, seed, cache_bytes);
}

std::unique_ptr<SampleSource> samples_of(const ClassSet& set, const Model& model, uint64_t seed, Bytes cache_bytes) {
  return std::make_unique<ClassSamples>(set, model.recipe, seed, cache_bytes);
}

std::unique_ptr<SampleSource> samples_of(const JointSet& set, const Model& model, uint64_t seed, Bytes cache_bytes) {
  return std::make_unique<PoseSamples>(set, model, seed, cache_bytes);
}

EvalResult score_of(const DetectionSet& set, Inference& inference, const Model& model, const DataFile& file,
                    const Scoring& scoring) {
  const DetectionScore score =
      score_detector(inference, model, set, scoring.iou_threshold, scoring.threshold, scoring.recall_points);
  EvalResult result = {.map50 = score.mean_average_precision,
                       .images = set.size(),
                       .iou_threshold = scoring.iou_threshold,
                       .detections = score.detections,
                       .average_iou = score.average_iou};
  for (const ClassScore& own : score.classes) {
    result.classes.push_back({file.names[result.classes.size()], own.average_precision, own.ground_truths,
                              own.true_positives, own.false_positives});
    if (own.ground_truths == 0) result.classes_left_out.push_back(result.classes.back().name);
  }
  if (scoring.counts_absent_classes && !result.classes_left_out.empty()) {
    result.map50 *=
        1 - static_cast<double>(result.classes_left_out.size()) / static_cast<double>(result.classes.size());
    result.classes_left_out.clear();
  }
  return result;
}

EvalResult score_of(const ClassSet& set, Inference& inference, const Model& model, const DataFile& file,
                    const Scoring& scoring) {
  const int64_t top = std::min(file.top.value_or(5), std::ssize(file.names));
  const auto [first, among] = score_classifier(inference, model, set, top);
  const bool votes = scoring.votes && model.recipe.framing.voting_epochs > 0;
  return {
      .images = set.images().size(),
      .classifier = ClassifierResult{first, top, among, votes ? score_by_vote(inference, model, set) : std::nullopt}};
}

EvalResult score_of(const JointSet& set, Inference& inference, const Model& model, const DataFile& /*file*/,
                    const Scoring& /*scoring*/) {
  const PoseScore score = score_poses(inference, model, set);
  return {.images = set.size(), .pose = PoseResult{score.close, score.mean_error, score.mean_pose_error}};
}

template <class Set>
class SetsOf final : public DataSets {
 public:
  SetsOf(DataFile file, std::unique_ptr<Set> training, std::unique_ptr<Set> validation)
      : DataSets(std::move(file)), training_(std::move(training)), validation_(std::move(validation)) {}

  Task task() const override {
    return std::is_same_v<Set, ClassSet>   ? Task::classification
           : std::is_same_v<Set, JointSet> ? Task::pose
                                           : Task::detection;
  }
  ImageSet* training() override { return images_of(training_.get()); }
  ImageSet* validation() override { return images_of(validation_.get()); }

  TargetCounts count_targets(bool of_training) const override {
    return counts_of(of_training ? *training_ : *validation_, file());
  }
  std::unique_ptr<SampleSource> samples(const Model& model, uint64_t seed, Bytes cache_bytes) const override {
    return samples_of(*training_, model, seed, cache_bytes);
  }
  EvalResult score(Inference& inference, const Model& model, const Scoring& scoring) const override {
    return score_of(*validation_, inference, model, file(), scoring);
  }

 private:
  std::unique_ptr<Set> training_, validation_;
};

Lists needed_lists(const DataWanted& wanted) { return {wanted.training, wanted.validation}; }

/// `read` makes a set of one of the file's lists, and is told whether it is for training.
template <class Read>
auto read_lists(const DataFile& file, const DataWanted& wanted, const Audit& audit, const Read& read) {
  std::array<std::invoke_result_t<Read, Path, bool>, 2> sets;
  if (wanted.training && !file.lost.train) audit.attempt("list", [&] { sets[0] = read(training_list_of(file), true); });
  if (wanted.validation && !file.lost.valid && (file.valid || !wanted.training))
    audit.attempt("list", [&] { sets[1] = read(validation_list_of(file), false); });
  return sets;
}

template <class Set>
std::unique_ptr<DataSets> sets_of(DataFile file, std::array<std::unique_ptr<Set>, 2> sets) {
  return std::make_unique<SetsOf<Set>>(std::move(file), std::move(sets[0]), std::move(sets[1]));
}

std::unique_ptr<DataSets> read_detection_sets(const DataFile& file, const DataWanted& wanted, const Audit& audit) {
  const DetectionSetRules rules = {std::ssize(file.names), file.path.parent_path(), wanted.allow_missing_labels};
  auto sets = read_lists(file, wanted, audit,
                         [&](const Path& list, bool) { return std::make_unique<DetectionSet>(list, rules, audit); });
  std::vector<const DetectionSet*> present;
  if (sets[0]) present.push_back(sets[0].get());
  if (sets[1] && (!sets[0] || file.valid != file.train)) present.push_back(sets[1].get());
  check_labels_are_own(present, audit);
  return sets_of(file, std::move(sets));
}

std::unique_ptr<DataSets> read_listed_sets(DataFile file, Task task, const DataWanted& wanted, const Audit& audit) {
  if (!file.names_file && task == Task::detection && wanted.trained_names.size() == file.names.size())
    file.names = wanted.trained_names;
  if (wanted.must_validate && !file.valid && !file.lost.valid) {
    audit.warn(
        located({file.path.string()}, "there is no `valid` list, so the scores are those of the training images"));
    file.valid = file.train;
  }
  if (task == Task::detection) return read_detection_sets(file, wanted, audit);
  const std::vector<std::string>& labels = file.labels.empty() ? file.names : file.labels;
  if (!file.names_file || labels.size() != file.names.size()) {
    throw InputError(
        {file.path.string()}, fmt::format("the model is a classifier, and needs {} labels", file.names.size()),
        "Add a line such as `labels = labels.txt`, naming a file with a line for each class: the part of an "
        "image's path that tells it.");
  }
  return sets_of(file, read_lists(file, wanted, audit, [&](const Path& list, bool trains) {
                   return read_class_list(list, file.path.parent_path(), labels, audit, trains);
                 }));
}

bool is_csv(const Path& file) { return lower_case(file.extension().string()) == ".csv"; }

std::unique_ptr<DataSets> read_class_folder(const Path& folder, const Model& model, const DataWanted& wanted,
                                            const Warn& warn) {
  const auto& [network, recipe] = model;
  const int64_t classes = network.classes();
  std::optional<ClassSets> sets = read_class_folders(folder, classes, warn, wanted.trained_names);
  const bool packed = !sets;
  if (packed) sets = read_packed_sets(folder, network.input.channels, classes, warn);
  if (!sets || !(wanted.training ? sets->training : sets->test)) {
    throw InputError(
        {folder.string()}, fmt::format("there is no {} set in this folder", wanted.training ? "training" : "test"),
        "It must hold MNIST's files (train-images-idx3-ubyte and the other three), CIFAR's unpacked binary "
        "version (data_batch_1.bin and so on), or folders train/CLASS/ and test/CLASS/ of images.");
  }
  // A CUDA-CNN config does not say its size, so it may be that ours was not meant.
  const Size given = packed ? (sets->test ? sets->test : sets->training)->images().read(0, 1).shape.size() : Size{};
  const Size input = {given.height - recipe.framing.margin, given.width - recipe.framing.margin};
  if (packed && recipe.framing.voting_epochs > 0 && input != network.input.size()) {
    warn(located({folder.string()}, fmt::format("its {}x{} images are scaled for the model; to take them as they are, "
                                                "pass --set width={} --set height={}",
                                                given.width, given.height, input.width, input.height)));
  }
  DataFile file = {.path = folder, .names = with_numbered_rest(std::move(sets->names), classes), .backup = "backup"};
  return std::make_unique<SetsOf<ClassSet>>(std::move(file), wanted.training ? std::move(sets->training) : nullptr,
                                            wanted.validation ? std::move(sets->test) : nullptr);
}

DataFile joints_files(const Path& data, const DataWanted& wanted, const Audit& audit) {
  DataFile file = {.path = data, .backup = "backup"};
  if (is_directory(data)) {
    file.train = data / "train_joints.csv";
    const Path test = data / "test_joints.csv";
    if (!wanted.training || is_file(test)) file.valid = test;
  } else if (is_csv(data)) {
    (wanted.training ? file.train : file.valid) = data;
  } else {
    return read_data_file(data, 0, audit, needed_lists(wanted));
  }
  return file;
}

std::unique_ptr<DataSets> read_joint_sets(const Path& data, int64_t joints, const DataWanted& wanted,
                                          const Audit& audit) {
  DataFile file = joints_files(data, wanted, audit);
  std::vector<std::string> names = wanted.trained_names;
  if (names.empty() && !wanted.training && file.train) {  // its header gives the order that the weights learnt
    Audit unheard = Options().warn;
    unheard.on_fault = [](const Fault&) {};
    unheard.attempt("list", [&] { names = JointSet(*file.train, joints, unheard).joint_names(); });
  }
  auto sets = read_lists(file, wanted, audit, [&](const Path& csv, bool) {
    auto set = std::make_unique<JointSet>(csv, joints, audit, names);
    if (names.empty()) names = set->joint_names();
    return set;
  });
  file.names = std::move(names);
  return sets_of(std::move(file), std::move(sets));
}

}  // namespace

std::vector<std::string> DataSets::given_names() const {
  return file_.names == with_numbered_rest({}, std::ssize(file_.names)) ? std::vector<std::string>() : file_.names;
}

void DataSets::ignore_orientation() {
  for (ImageSet* set : {training(), validation()}) {
    if (auto* files = dynamic_cast<ImageFiles*>(set)) files->orientation = Orientation::as_stored;
  }
}

Audit audit_for(const Options& options) {
  Audit audit = options.warn;
  audit.note = options.note;
  return audit;
}

const Path& training_list_of(const DataFile& file) {
  if (file.train) return *file.train;
  throw InputError({file.path.string()}, "there is no list of training images",
                   "Add a line such as `train = train.txt`, naming a file with one image on each line.");
}

const Path& validation_list_of(const DataFile& file) {
  if (file.valid) return *file.valid;
  throw InputError({file.path.string()}, "there is no list of validation images",
                   "Add a line such as `valid = valid.txt`, naming a file with one image on each line.");
}

std::unique_ptr<DataSets> read_data_sets(const Path& data, const Model& model, const DataWanted& wanted,
                                         const Audit& audit) {
  const Network& network = model.network;
  if (network.task() == Task::detection && is_directory(data)) {
    throw InputError({data.string()}, "this is a folder, but a detector's DATA is a .data file",
                     "Write one with lines such as `train = train.txt`, naming a file with one image on each line.");
  }
  if (network.task() != Task::detection && !exists(data))
    throw InputError({data.string()}, "there is no such file or folder", "Check the path.");
  if (network.task() == Task::pose) return read_joint_sets(data, network.head<JointHead>().joints, wanted, audit);
  if (network.task() == Task::classification && is_directory(data))
    return read_class_folder(data, model, wanted, audit.warn);
  return read_listed_sets(read_data_file(data, network.classes(), audit, needed_lists(wanted)), network.task(), wanted,
                          audit);
}

std::unique_ptr<DataSets> read_data_sets_without_model(const Path& data, const DataWanted& wanted, const Audit& audit) {
  if (is_directory(data) || is_csv(data)) return nullptr;
  const DataFile file = read_data_file(data, 0, audit, needed_lists(wanted));
  if (file.names.empty() || is_csv(file.train.value_or(""))) return nullptr;
  return read_listed_sets(file, file.labels.empty() ? Task::detection : Task::classification, wanted, audit);
}

}  // namespace snugnet
