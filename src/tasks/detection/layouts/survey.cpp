#include "tasks/detection/layouts/survey.hpp"

#include <fmt/core.h>

#include "base/chunks.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "data/folders.hpp"
#include "data/splits.hpp"

namespace snugnet {

Survey::Survey(const Path& root) : root_(root) {
  constexpr int64_t most_depth = 4;
  walk_folders(root, [&](const Path& folder) {
    const Path below = folder.lexically_relative(root);
    const int64_t depth = below == "." ? 0 : std::distance(below.begin(), below.end());
    if (depth > 0) folders_.emplace(depth, folder);
    for (const Path& file : files_in(folder)) {
      const bool is_label =
          has_ending(file, ".txt .xml") && !named(names_files)(file) && !split_named_in(file.filename());
      if (!is_label && !is_named_as_image(file)) files_.emplace(depth, file);
    }
    return depth < most_depth;
  });
}

std::vector<Path> Survey::all_files(const Test& test) const {
  std::vector<Path> found;
  for (const auto& [depth, path] : files_) {
    if (test(path)) found.emplace_back(path);
  }
  return found;
}

std::vector<Path> Survey::nearest(const ByDepth& paths, const Test& test) {
  std::vector<Path> found;
  int64_t found_at = 0;
  for (const auto& [depth, path] : paths) {
    if (!found.empty() && depth > found_at) break;
    if (!test(path)) continue;
    found.emplace_back(path);
    found_at = depth;
  }
  return found;
}

std::optional<Path> Survey::sole(const std::vector<Path>& found) const {
  if (found.size() <= 1) return found.empty() ? std::nullopt : std::optional(found.front());
  throw InputError({root_.string()}, fmt::format("it holds both {} and {}", found[0].string(), found[1].string()),
                   "Give the one that you mean as DATA, or its own folder.");
}

Survey::Test Survey::named(std::string_view names) {
  return [names](const Path& path) { return is_among(lower_case(path.filename().native()), names); };
}

std::string start_of(const Path& file) {
  try {
    return without_marks(TextChunks(file, "file").next());
  } catch (const InputError&) {
    return "";
  }
}

}  // namespace snugnet
