#include "tasks/detection/layouts/coco_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/chunks.hpp"
#include "data/folders.hpp"
#include "data/splits.hpp"

namespace snugnet {
namespace {

/// The folder under which a file's images lie: its own, or the one above annotations/ or train/.
Path root_of(const Path& file) {
  const Path folder = folder_of(file);
  const std::string name = lower_case(absolute(file).lexically_normal().parent_path().filename().native());
  const bool is_inner = name.starts_with("ann") || is_among(name, "labels json") || split_named_in(name);
  return is_inner ? (folder / "..").lexically_normal() : folder;
}

/// The path with another word for the last "train" in the file's name, or else in its folder's.
std::optional<Path> namesake(const Path& file, std::initializer_list<const char*> words) {
  const std::string text = file.lexically_normal();
  const size_t start = lower_case(text).rfind("train");
  const size_t end = start + (lower_case(text).compare(std::min(start, text.size()), 8, "training") == 0 ? 8 : 5);
  if (start == std::string::npos || std::ranges::count(text.substr(end), '/') > 1) return std::nullopt;
  for (const char* word : words) {
    std::string other = text.substr(0, start) + word + text.substr(end);
    if (text[start] == 'T') other[start] = static_cast<char>(std::toupper(other[start]));
    if (is_file(other)) return other;
  }
  return std::nullopt;
}

}  // namespace

bool is_coco_file(const Path& file) {
  if (!has_ending(file, ".json")) return false;
  const std::string name = lower_case(file.filename().native());
  if (name.starts_with("instances") || name.ends_with(".coco.json")) return true;
  try {
    TextChunks text(file, "JSON file");
    const std::string_view start = text.next();
    const auto has = [&](std::string_view key) { return start.find(key) != std::string::npos; };
    return (has("\"images\"") && has("\"file_name\"")) || (has("\"annotations\"") && has("\"category_id\""));
  } catch (const InputError&) {
    return false;
  }
}

Layout coco_layout(const Path& root, std::vector<Path> files) {
  // COCO's own download has captions and keypoints beside these.
  const auto has_boxes = [](const Path& file) { return file.filename().native().starts_with("instances"); };
  if (std::ranges::any_of(files, has_boxes)) std::erase_if(files, std::not_fn(has_boxes));
  std::map<std::optional<SplitName>, std::vector<Path>> splits;
  for (const Path& file : files) splits[split_of(file, root)].push_back(file);

  Layout layout = {Layout::Format::coco, "COCO", root, splits[SplitName::training], splits[SplitName::validation]};
  if (layout.validation.empty()) layout.validation = splits[SplitName::test];
  if (layout.training.empty()) layout.training = splits[std::nullopt];
  if (layout.training.empty()) layout.training.swap(layout.validation);
  for (const std::vector<Path>& split : {layout.training, layout.validation}) {
    if (split.size() < 2) continue;
    throw InputError({root.string()}, fmt::format("it holds both {} and {}", split[0].string(), split[1].string()),
                     "Give the one to train on as DATA.");
  }
  return layout;
}

Layout coco_layout(const Path& file) {
  Layout layout = {Layout::Format::coco, "COCO", root_of(file), {file}};
  if (split_of(absolute(file).lexically_normal(), absolute(layout.root).lexically_normal()) != SplitName::training)
    return layout;
  const Path spelt_out = file.parent_path().filename().empty() ? absolute(file) : file;
  if (const auto valid = namesake(spelt_out, {"val", "valid", "validation", "test"})) layout.validation = {*valid};
  return layout;
}

}  // namespace snugnet
