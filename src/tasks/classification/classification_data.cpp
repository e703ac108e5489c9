#include "tasks/classification/classification_data.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "tasks/classification/class_folders.hpp"
#include "tasks/classification/class_samples.hpp"
#include "tasks/classification/classifier.hpp"
#include "tasks/classification/packed_sets.hpp"
#include "tasks/hold_out.hpp"

namespace snugnet {
namespace {

ImageSet* images_of(const std::unique_ptr<ClassSet>& set) { return set ? &set->images() : nullptr; }

class ClassificationData final : public DataSets {
 public:
  ClassificationData(const tasks::Task& task, DataFile file, SetPair<ClassSet> sets)
      : DataSets(task, std::move(file), images_of(sets.training), images_of(sets.validation)), sets_(std::move(sets)) {}

  std::unique_ptr<SampleSource> samples(const Model& model, uint64_t seed, Bytes cache_bytes) const override {
    return std::make_unique<ClassSamples>(*sets_.training, model.recipe, seed, cache_bytes);
  }

  EvalResult score(Inference& inference, const Model& model, const Scoring& scoring) const override {
    return score_classifier(inference, model, *sets_.validation, file(), scoring);
  }

  void warn_of_targets(const Model* /*model*/, bool is_whole, const Warn& warn) const override {
    if (is_whole && sets_.training) warn_of_absent_classes(Split::training, "the training set", warn);
  }

  /// Small images are enlarged, since the backbones halve them five times, but not all the way.
  Proportions suited_size(double usual_side) const override {
    return {std::min(std::max(2 * typical_size(*training()).side, 96.0), usual_side)};
  }

  bool run_keeps_names() const override { return !file().names_file; }

 private:
  TargetCounts count_targets(Split split) const override {
    const ClassSet& set = sets_[split];
    std::vector<int64_t> counts(file().names.size());
    for (int64_t index = 0; index < set.images().size(); ++index) ++counts[set.class_of(index)];
    return {counts};
  }

  SetPair<ClassSet> sets_;
};

/// Of the packed sets that were found, if any.
ClassSets checked_packed_sets(std::optional<ClassSets> sets, const Path& folder, const Model& model,
                              const DataWanted& wanted, const Warn& warn) {
  const auto& [network, recipe] = model;
  if (!sets || !(wanted.training ? sets->training : sets->test)) {
    throw InputError(
        {folder.string()}, fmt::format("there is no {} set in this folder", wanted.training ? "training" : "test"),
        "For a classifier it must hold a folder of images for each class, alone or under train/ and test/; or MNIST's "
        "files (train-images-idx3-ubyte and the other three); or CIFAR's unpacked binary version (data_batch_1.bin and "
        "so on).");
  }
  // A CUDA-CNN config does not say its size, so it may be that ours was not meant.
  const Size given = (sets->test ? sets->test : sets->training)->images().read(0, 1).shape.size();
  const Size input = {given.height - recipe.framing.margin, given.width - recipe.framing.margin};
  if (recipe.framing.voting_epochs > 0 && input != network.input.size()) {
    warn(located({folder.string()}, fmt::format("its {}x{} images are scaled for the model; to take them as they are, "
                                                "pass --set width={} --set height={}",
                                                given.width, given.height, input.width, input.height)));
  }
  return std::move(*sets);
}

}  // namespace

std::unique_ptr<DataSets> read_listed_classes(const tasks::Task& task, DataFile file, const DataWanted& wanted,
                                              const Audit& audit) {
  supply_validation_list(file, wanted, audit);
  const std::vector<std::string>& labels = file.labels.empty() ? file.names : file.labels;
  if (!file.names_file || labels.size() != file.names.size()) {
    throw InputError(
        {file.path.string()}, fmt::format("the model is a classifier, and needs {} labels", file.names.size()),
        "Add a line such as `labels = labels.txt`, naming a file with a line for each class: the part of an "
        "image's path that tells it.");
  }
  auto sets = read_lists<ClassSet>(file, wanted, audit, [&](const Path& list, Split split) {
    return read_class_list(list, file.path.parent_path(), labels, audit, split == Split::training);
  });
  return std::make_unique<ClassificationData>(task, std::move(file), std::move(sets));
}

std::optional<int64_t> classes_in_folder(const Path& folder) {
  const Warn quiet = [](const std::string&) {};
  const auto packed = has_training_folder(folder) ? std::nullopt : read_packed_sets(folder, 3, 100, quiet);
  if (packed && packed->training) {
    int32_t highest = 0;
    for (int64_t index = 0; index < packed->training->images().size(); ++index)
      highest = std::max(highest, packed->training->class_of(index));
    return highest + 1;
  }
  // Labels in a format that Snugnet cannot read must not make classes of the folders that hold them.
  const auto is_part = [](const std::string& name) {
    return is_among(lower_case(name), "images img imgs jpegimages masks labels annotations");
  };
  const std::optional<ClassSets> loose = read_class_folders(folder, quiet);
  if (!loose || loose->names.size() < 2 || std::ranges::any_of(loose->names, is_part)) return std::nullopt;
  return 0;
}

std::unique_ptr<DataSets> read_classes_in(const tasks::Task& task, const Path& folder, const Model& model,
                                          const DataWanted& wanted, const Audit& audit) {
  DataFile file = {.path = folder, .backup = usual_backup};
  SetPair<ClassSet> sets;
  std::optional<ClassSets> found;
  if (!has_training_folder(folder))
    found = read_packed_sets(folder, model.network.input.channels, model.network.classes(), audit.warn);
  if (auto loose = found ? std::nullopt : read_class_folders(folder, audit.warn, wanted.trained_names)) {
    file.names = std::move(loose->names);
    file.decides_classes = true;
    sets = {std::move(loose->training), std::move(loose->test)};
    if (!sets.validation) {
      const auto& all = dynamic_cast<const ImageFiles&>(sets.training->images());
      sets = hold_out(std::move(sets.training), all, wanted, file, audit);
    }
  } else {
    ClassSets packed = checked_packed_sets(std::move(found), folder, model, wanted, audit.warn);
    file.names = with_numbered_rest(std::move(packed.names), model.network.classes());
    sets = {std::move(packed.training), std::move(packed.test)};
  }
  sets.keep(wanted);
  return std::make_unique<ClassificationData>(task, std::move(file), std::move(sets));
}

}  // namespace snugnet
