#include "api/data_sets.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "data/augmented_samples.hpp"
#include "data/class_samples.hpp"
#include "data/packed_sets.hpp"
#include "data/pose_samples.hpp"
#include "data/written_path.hpp"
#include "train/classifier.hpp"
#include "train/detector.hpp"
#include "train/pose_estimator.hpp"

namespace snugnet {
namespace {

const ImageSet* images_of(const ImageSet* set) { return set; }
const ImageSet* images_of(const ClassSet* set) { return set != nullptr ? &set->images() : nullptr; }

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
    result.classes.push_back({file.names[result.classes.size()], own.average_precision, own.truths, own.true_positives,
                              own.false_positives});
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
  SetsOf(DataFile file, const Model& model, std::unique_ptr<Set> training, std::unique_ptr<Set> validation)
      : DataSets(std::move(file)), model_(model), training_(std::move(training)), validation_(std::move(validation)) {}

  const ImageSet* training() const override { return images_of(training_.get()); }
  const ImageSet* validation() const override { return images_of(validation_.get()); }

  std::unique_ptr<SampleSource> samples(uint64_t seed, Bytes cache_bytes) const override {
    return samples_of(*training_, model_, seed, cache_bytes);
  }
  EvalResult score(Inference& inference, const Scoring& scoring) const override {
    return score_of(*validation_, inference, model_, file(), scoring);
  }

 private:
  const Model& model_;
  std::unique_ptr<Set> training_, validation_;
};

/// `read` makes a set of one of the file's lists.
template <class Read>
std::unique_ptr<DataSets> read_lists(const DataFile& file, const Model& model, const DataWanted& wanted,
                                     const Read& read) {
  auto training = wanted.training ? read(training_list_of(file)) : nullptr;
  const bool validates = !wanted.training || (wanted.validation && file.valid);
  auto validation = validates ? read(validation_list_of(file)) : nullptr;
  using Set = typename decltype(training)::element_type;
  return std::make_unique<SetsOf<Set>>(file, model, std::move(training), std::move(validation));
}

std::unique_ptr<DataSets> read_class_folder(const Path& folder, const Model& model, const DataWanted& wanted,
                                            const Warn& warn) {
  const auto& [network, recipe] = model;
  const int64_t classes = network.classes();
  std::optional<ClassSets> sets = read_class_folders(folder, classes);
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
  return std::make_unique<SetsOf<ClassSet>>(std::move(file), model,
                                            wanted.training ? std::move(sets->training) : nullptr,
                                            wanted.validation ? std::move(sets->test) : nullptr);
}

DataFile joints_files(const Path& data, const DataWanted& wanted, const Warn& warn) {
  DataFile file = {.path = data, .backup = "backup"};
  if (is_directory(data)) {
    file.train = data / "train_joints.csv";
    const Path test = data / "test_joints.csv";
    if (!wanted.training || is_file(test)) file.valid = test;
  } else if (lower_case(data.extension().string()) == ".csv") {
    (wanted.training ? file.train : file.valid) = data;
  } else {
    return read_data_file(data, 0, warn);
  }
  return file;
}

}  // namespace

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
                                         const Warn& warn) {
  const Network& network = model.network;
  if (network.task() == Task::detection && is_directory(data)) {
    throw InputError({data.string()}, "this is a folder, but a detector's DATA is a .data file",
                     "Write one with lines such as `train = train.txt`, naming a file with one image on each line.");
  }
  if (network.task() != Task::detection && !exists(data))
    throw InputError({data.string()}, "there is no such file or folder", "Check the path.");
  if (network.task() == Task::pose) {
    return read_lists(joints_files(data, wanted, warn), model, wanted, [&](const Path& csv) {
      return std::make_unique<JointSet>(csv, network.head<JointHead>().joints, warn);
    });
  }
  if (network.task() == Task::classification && is_directory(data)) return read_class_folder(data, model, wanted, warn);

  DataFile file = read_data_file(data, network.classes(), warn);
  if (wanted.must_validate && !file.valid) {
    warn(located({data.string()}, "there is no `valid` list, so the scores are those of the training images"));
    file.valid = file.train;
  }
  if (network.task() == Task::detection) {
    const DetectionSetRules rules = {network.classes(), data.parent_path(), wanted.allow_missing_labels};
    return read_lists(file, model, wanted,
                      [&](const Path& list) { return std::make_unique<DetectionSet>(list, rules, warn); });
  }
  const std::vector<std::string>& labels = file.labels.empty() ? file.names : file.labels;
  if (!file.names_file || labels.size() != file.names.size()) {
    throw InputError(
        {data.string()}, fmt::format("the model is a classifier, and needs {} labels", file.names.size()),
        "Add a line such as `labels = labels.txt`, naming a file with a line for each class: the part of an "
        "image's path that tells it.");
  }
  return read_lists(file, model, wanted,
                    [&](const Path& list) { return read_class_list(list, data.parent_path(), labels); });
}

}  // namespace snugnet
