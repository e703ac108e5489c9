#include "data/detection_set.hpp"

#include <fmt/core.h>

#include "base/workers.hpp"
#include "data/labels.hpp"
#include "data/tally.hpp"

namespace snugnet {

DetectionSet::DetectionSet(const Path& list, const DetectionSetRules& rules, const Audit& audit) : ImageFiles(list) {
  LabelReader labels(rules.classes);
  Tally missing;
  Workers workers(reading_threads());
  read_image_list(list, rules.data_folder, audit, [&](std::span<const ListedImage> images) {
    std::vector<std::vector<Truth>> truths(images.size());
    const auto read_labels = [&](int64_t index) {
      const ListedImage& image = images[index];
      if (const auto file = find_labels(image.path)) {
        truths[index] = labels.read(*file, image.line);
      } else {
        missing.add(image.line, Path(image.path).replace_extension(".txt").string());
      }
    };
    workers.for_each(std::ssize(images), read_labels).get();
    for (size_t index = 0; index < images.size(); ++index) {
      add(images[index].path);
      truths_.push_back(truths[index]);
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
  if (truths_.value_count() == 0 && truths_.size() > 0 && !lacks_labels && !labels.found_faults()) {
    audit.refuse("no boxes", 1,
                 InputError(where, "there is no box in the whole set",
                            "Check that the label files are the right ones, and not empty."));
  }
}

}  // namespace snugnet
