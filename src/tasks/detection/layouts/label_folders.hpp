#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/file.hpp"

namespace snugnet {

/// Pairs images with the label files of their names, in a tree that follows no rule: they may lie beside the images,
/// or in any folder of their own.
class LabelFolders {
 public:
  /// Throws InputError if two folders are as likely to hold the labels of the same images.
  LabelFolders(const Path& root, std::string_view ending);

  std::optional<Path> find(const Path& image) const;

  bool has_images_under(const Path& folder) const;
  /// Those in which any image has a label file.
  const std::vector<Path>& labelled_folders() const { return labelled_; }
  /// Whether one of those, or of their labels' folders, lies there.
  bool has_labels_under(const Path& folder) const;

 private:
  struct Folder {
    Path path, real;
    std::vector<std::string> names;                       // the telling ones below the root
    std::unordered_map<std::string, std::string> labels;  // the files' endings, by their stems
    bool has_images = false;

    std::optional<Path> label_of(const Path& image) const;
  };

  std::vector<const Folder*> labels_for(const Folder& images) const;
  bool is_anothers(const Folder& labels, const Folder& images) const;
  static int64_t distance(const Folder& one, const Folder& other);

  Path root_;
  std::vector<Folder> folders_;
  std::map<Path, std::vector<const Folder*>> label_folders_;  // by the real path of each of `labelled_`
  std::vector<Path> labelled_;
};

/// The names on a path, without their words for images and labels: "images/day1" and "day1_labels" both give "day1".
std::vector<std::string> telling_names(const Path& path);

}  // namespace snugnet
