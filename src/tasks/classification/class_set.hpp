#pragma once

#include <memory>
#include <optional>

#include "data/audit.hpp"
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

  int64_t size() const { return images_->size(); }
  /// Of a set of files: those on one side of is_held_out(), or null if there are none.
  std::unique_ptr<ClassSet> side(bool held_out) const;

 private:
  std::unique_ptr<ImageSet> images_;
  SpilledList<int32_t> classes_;
};

/// What a folder holds. Either set may be absent.
struct ClassSets {
  std::unique_ptr<ClassSet> training, test;
  std::vector<std::string> names;  // empty if the files give none
};

/// An image's class is the label that its path holds: best as the whole name of a folder, then as a word,
/// and last anywhere, as in Darknet. An image with none or with two is reported, and so is a list with one class only,
/// unless it is for validation and its folders say so.
std::unique_ptr<ClassSet> read_class_list(const Path& list, const Path& data_folder,
                                          std::span<const std::string> labels, const Audit& audit, bool trains = false);

}  // namespace snugnet
