#include "data/detection_set.hpp"

#include <fmt/core.h>

#include "base/workers.hpp"
#include "data/labels.hpp"
#include "data/tally.hpp"

namespace snugnet {

DetectionSet::DetectionSet(const Path& list, const DetectionSetRules& rules, const Warn& warn) : ImageFiles(list) {
  LabelReader labels(rules.classes);
  Tally missing;
  Workers workers;
  starts_.push_back(0);
  read_image_list(list, rules.data_folder, [&](std::span<const ListedImage> images) {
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
      truths_.append(truths[index]);
      starts_.push_back(truths_.size());
    }
  });

  const std::string unlabelled = counted(missing.count(), "image has", "images have") + " no label file";
  if (missing.count() > 0 && !rules.allow_missing_labels) {
    throw InputError({list.string()}, fmt::format("{}:{}", unlabelled, missing.examples()),
                     "Put each beside its image or in a sibling folder named labels; an empty file means that there "
                     "is no object. Or pass --allow-missing-labels to take these images as background.");
  }
  labels.report(list, warn);
  if (missing.count() > 0) warn(located({list.string()}, unlabelled + ", which is taken as background"));
  if (truths_.size() == 0) {
    throw InputError({list.string()}, "there is no box in the whole set",
                     "Check that the label files are the right ones, and not empty.");
  }
}

std::vector<Truth> DetectionSet::truths(int64_t index) const {
  const std::vector<int64_t> ends = starts_.read(index, 2);
  return truths_.read(ends[0], ends[1] - ends[0]);
}

}  // namespace snugnet
