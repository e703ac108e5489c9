#include "tasks/detection/label_files.hpp"

#include <fmt/core.h>

namespace snugnet {

void LabelFiles::add(std::span<const ListedImage> images) {
  std::vector<ImageLabels> labels(images.size());
  std::vector<uint64_t> hashes(images.size());
  const auto read = [&](int64_t index) {
    const ListedImage& image = images[index];
    if (const std::optional<Path> file = find_(image.path)) {
      labels[index] = format_.read(*file, image.path, image.line);
      hashes[index] = std::hash<std::string>()((working_folder_ / *file).lexically_normal());
    } else {
      missing_.add(image.line, Path(image.path).replace_extension(format_.ending()).string());
    }
  };
  workers_.for_each(std::ssize(images), read).get();
  for (size_t index = 0; index < images.size(); ++index) {
    if (hashes[index] != 0 || unlabelled_ != Unlabelled::left_out)
      set_.add_labelled(images[index].path, labels[index], hashes[index]);
  }
}

void LabelFiles::report(const Audit& audit) const {
  const Location where = {set_.source().string()};
  const std::string unlabelled = counted(missing_.count(), "image has", "images have") + " no label file";
  const bool lacks_labels = missing_.count() > 0 && (unlabelled_ == Unlabelled::refused || set_.size() == 0);
  if (lacks_labels) {
    audit.refuse("missing labels", missing_.count(),
                 InputError(where, fmt::format("{}:{}", unlabelled, missing_.examples()),
                            "Put each beside its image or in a sibling folder named labels; an empty file means that "
                            "there is no object. Or pass --allow-missing-labels to take these images as background."));
  }
  format_.report(set_.source(), audit);
  if (missing_.count() > 0 && !lacks_labels) {
    audit.warn(located(where, unlabelled_ == Unlabelled::background
                                  ? unlabelled + ", which is taken as background"
                                  : fmt::format("{} (first {}), and so no part in the set. If they show no object, "
                                                "pass --allow-missing-labels to take them as background",
                                                unlabelled, missing_.first())));
  }
  if (!set_.has_boxes() && set_.size() > 0 && !lacks_labels && !format_.found_faults()) {
    audit.refuse("no boxes", 1,
                 InputError(where, "there is no box in the whole set",
                            "Check that the label files are the right ones, and not empty."));
  }
}

}  // namespace snugnet
