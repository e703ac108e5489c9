#pragma once

#include <memory>
#include <optional>

#include "data/image_set.hpp"

namespace snugnet {

/// Images, each with one class.
class ClassSet {
 public:
  explicit ClassSet(std::unique_ptr<ImageSet> images) : images_(std::move(images)) {}

  const ImageSet& images() const { return *images_; }
  ImageSet& images() { return *images_; }
  int32_t class_of(int64_t index) const { return classes_.read(images_->first_number(index), 1).front(); }
  /// In the order of the images.
  void add_class(int32_t class_id) { classes_.push_back(class_id); }

 private:
  std::unique_ptr<ImageSet> images_;
  SpilledList<int32_t> classes_;
};

/// What a folder holds. Either set may be absent.
struct ClassSets {
  std::unique_ptr<ClassSet> training, test;
  std::vector<std::string> names;  // empty if the files give none
};

/// As in Darknet, an image's class is the label that its path holds. Of several, it is the name of the nearest folder,
/// or else the only one in the file's name that is not a part of another. Any other image is reported.
std::unique_ptr<ClassSet> read_class_list(const Path& list, const Path& data_folder,
                                          std::span<const std::string> labels, const Audit& audit);

/// The images in train/CLASS/, and those in test/, valid/ or val/. Classes count in the order of their names. Nothing
/// if the folder is not laid out so.
std::optional<ClassSets> read_class_folders(const Path& folder, int64_t classes);

}  // namespace snugnet
