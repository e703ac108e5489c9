#pragma once

#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/file.hpp"

namespace snugnet {

/// Pairs images with the label files of their names, in a tree that follows no rule: they may lie beside the images,
/// or in any folder of their own.
class LabelFolders {
 public:
  LabelFolders(const Path& root, std::string_view ending);

  std::optional<Path> find(const Path& image) const;

  bool has_images_under(const Path& folder) const;
  /// Whether any image there has a label file.
  bool has_labels_under(const Path& folder, std::span<const Path> except = {}) const;

 private:
  struct Folder {
    Path path;
    std::unordered_map<std::string, std::string> labels;  // the files' endings, by their stems
    bool has_images = false;

    std::optional<Path> label_of(const Path& image) const;
  };

  const Folder* labels_for(const Folder& images, const Path& root) const;

  std::vector<Folder> folders_;
  std::map<Path, const Folder*> label_folders_;  // by the real path of each folder of images; null if it has none
};

}  // namespace snugnet
