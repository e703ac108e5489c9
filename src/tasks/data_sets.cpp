#include "tasks/data_sets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "data/tally.hpp"
#include "tasks/task.hpp"

namespace snugnet {

DataSets::DataSets(const tasks::Task& task, DataFile file, ImageSet* training, ImageSet* validation)
    : task_(task), file_(std::move(file)), training_(training), validation_(validation) {}

std::vector<std::string> DataSets::given_names() const {
  return file_.names == with_numbered_rest({}, std::ssize(file_.names)) ? std::vector<std::string>() : file_.names;
}

std::optional<RenamedLabel> DataSets::first_renamed(std::span<const std::string> trained) const {
  const std::vector<std::string> given = given_names();
  const auto [was, is] = std::ranges::mismatch(trained, given);
  if (was == trained.end() || is == given.end()) return std::nullopt;
  return RenamedLabel{is - given.begin(), *was, *is};
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the sets, which are its own
void DataSets::ignore_orientation() {
  for (ImageSet* set : {training(), validation()}) {
    if (auto* files = dynamic_cast<ImageFiles*>(set)) files->orientation = Orientation::as_stored;
  }
}

const TargetCounts& DataSets::targets(Split split) const {
  std::optional<TargetCounts>& counts = targets_[static_cast<size_t>(split)];
  if (!counts) counts = count_targets(split);
  return *counts;
}

std::string DataSets::best_anchors(const Model& /*model*/) const {
  throw InputError(fmt::format("--set anchors=auto: {} has no anchors", task_.traits.model), "Leave it out.");
}

void DataSets::warn_of_absent_classes(Split split, std::string_view where, const Warn& warn) const {
  Tally absent;
  for (int64_t index = 0; index < std::ssize(file_.names); ++index) {
    if (targets(split).counts[index] == 0) absent.add(index, file_.names[index]);
  }
  if (absent.count() == 0) return;
  warn(
      fmt::format("{} nowhere in {}:{}", counted(absent.count(), "class is", "classes are"), where, absent.examples()));
}

}  // namespace snugnet
