#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/file.hpp"

namespace snugnet {

/// The top of a folder's tree, without images and labels. An archive often unpacks into a folder or two of its own.
class Survey {
 public:
  using Test = std::function<bool(const Path&)>;

  explicit Survey(const Path& root);

  const Path& root() const { return root_; }

  std::vector<Path> all_files(const Test& test) const;
  // Of those that pass, the ones nearest to the top.
  std::vector<Path> files(const Test& test) const { return nearest(files_, test); }
  std::vector<Path> folders(const Test& test) const { return nearest(folders_, test); }

  /// Throws InputError if there are several, which would be several data sets.
  std::optional<Path> sole(const std::vector<Path>& found) const;

  /// In any case. Blanks separate the `names`.
  static Test named(std::string_view names);

 private:
  using ByDepth = std::multimap<int64_t, std::string>;

  static std::vector<Path> nearest(const ByDepth& paths, const Test& test);

  Path root_;
  ByDepth files_, folders_;
};

/// The .txt files that list classes.
inline constexpr std::string_view names_files = "classes.txt labels.txt";

/// The first 64 KiB. Empty if the file is not text.
std::string start_of(const Path& file);

}  // namespace snugnet
