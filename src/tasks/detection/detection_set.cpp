#include "tasks/detection/detection_set.hpp"

#include <fmt/core.h>

#include <unordered_map>
#include "base/workers.hpp"
#include "data/image_list.hpp"
#include "data/tally.hpp"
#include "tasks/detection/labels.hpp"

namespace snugnet {

DetectionSet::DetectionSet(const Path& list, const DetectionSetRules& rules, const Audit& audit) : ImageFiles(list) {
  LabelReader labels(rules.classes);
  Tally missing;
  const Path working_folder = std::filesystem::current_path();
  Workers workers(reading_threads());
  read_image_list(list, rules.data_folder, audit, [&](std::span<const ListedImage> images) {
    std::vector<std::vector<TargetBox>> targets(images.size());
    std::vector<uint64_t> hashes(images.size());
    const auto read_labels = [&](int64_t index) {
      const ListedImage& image = images[index];
      if (const auto file = find_labels(image.path)) {
        targets[index] = labels.read(*file, image.line);
        hashes[index] = std::hash<std::string>()((working_folder / *file).lexically_normal());
      } else {
        missing.add(image.line, Path(image.path).replace_extension(".txt").string());
      }
    };
    workers.for_each(std::ssize(images), read_labels).get();
    label_hashes_.append(hashes);
    for (size_t index = 0; index < images.size(); ++index) {
      add(images[index].path);
      targets_.push_back(targets[index]);
    }
  });

  const Location where = {list.string()};
  const std::string unlabelled = counted(missing.count(), "image has", "images have") + " no label file";
  const bool lacks_labels = missing.count() > 0 && !rules.allow_missing_labels;
  if (lacks_labels) {
    audit.refuse("missing labels", missing.count(),
                 InputError(where, fmt::format("{}:{}", unlabelled, missing.examples()),
                            "Put each beside its image or in a sibling folder named labels; an empty file means that "
                            "there is no object. Or pass --allow-missing-labels to take these images as background."));
  }
  labels.report(list, audit);
  if (missing.count() > 0 && !lacks_labels) audit.warn(located(where, unlabelled + ", which is taken as background"));
  if (targets_.value_count() == 0 && targets_.size() > 0 && !lacks_labels && !labels.found_faults()) {
    audit.refuse("no boxes", 1,
                 InputError(where, "there is no box in the whole set",
                            "Check that the label files are the right ones, and not empty."));
  }
}

std::vector<Annotation> DetectionSet::annotations(int64_t index) const {
  std::vector<Annotation> all;
  for (const auto& [box, class_id] : targets(index)) all.push_back({box, class_id});
  return all;
}

void check_labels_are_own(std::span<const DetectionSet* const> sets, const Audit& audit) {
  struct Use {
    const DetectionSet* set;
    int64_t index;
  };
  constexpr int64_t at_once = 1 << 14;
  int64_t images = 0;
  for (const DetectionSet* set : sets) images += set->size();
  // A share of the hashes in each pass, so that a million images take a few megabytes.
  const auto passes = static_cast<uint64_t>(std::min<int64_t>(divide_up(images, 1 << 16), 128));
  Tally shared;
  for (uint64_t pass = 0; pass < passes; ++pass) {
    std::unordered_map<uint64_t, Use> first_uses;
    const auto add = [&](uint64_t hash, const Use& use) {
      const auto [first, is_new] = first_uses.try_emplace(hash, use);
      if (is_new) return;
      const Path one = first->second.set->image_path(first->second.index);
      const Path other = use.set->image_path(use.index);
      if (std::error_code absent; one == other || equivalent(one, other, absent)) return;
      shared.add(use.index,
                 fmt::format("{} and {} both have {}", one.string(), other.string(), place_for_labels(one).string()));
    };
    for (const DetectionSet* set : sets) {
      for (int64_t index = 0; index < set->size();) {
        for (const uint64_t hash : set->label_hashes_.read(index, std::min(at_once, set->size() - index))) {
          if (hash != 0 && hash % passes == pass) add(hash, {set, index});
          ++index;
        }
      }
    }
  }
  if (shared.count() == 0) return;
  audit.refuse("shared labels", shared.count(),
               InputError({sets.front()->source().string()},
                          fmt::format("{} the label file of another:{}",
                                      counted(shared.count(), "image has", "images have"), shared.examples()),
                          "Give each a name and a label file of its own, or take it off the list."));
}

}  // namespace snugnet
