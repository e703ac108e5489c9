#include "tasks/detection/layouts/coco_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "data/folders.hpp"
#include "data/splits.hpp"
#include "tasks/detection/layouts/survey.hpp"

namespace snugnet {
namespace {

bool is_for_annotations(const Path& folder) {
  const std::string name = lower_case(real_path(folder).filename().native());
  return is_among(name, "ann anns anno annotation annotations labels json");
}

/// The same path, with the name of its folder, which says where it belongs.
Path spelt_out(const Path& file) {
  const Path plain = file.lexically_normal();
  return plain.has_parent_path() && *plain.begin() != ".." ? plain : absolute(file).lexically_normal();
}

/// The file whose path differs only in its split's name.
std::vector<Path> counterpart(const Path& file, const Path& root) {
  std::map<SplitName, Path> found;
  const auto rest_of = [&](const Path& path) { return without_split_words(path.lexically_relative(root)); };
  std::vector<Path> folders = folders_in(root);
  folders.push_back(root);
  for (const Path& folder : folders) {
    if (rest_of(folder) != rest_of(folder_of(file))) continue;
    for (const Path& other : files_in(folder)) {
      const auto split =
          has_ending(other, ".json") && rest_of(other) == rest_of(file) ? split_of(other, root) : std::nullopt;
      if (split && split != SplitName::training) found.emplace(*split, other.lexically_normal());
    }
  }
  return found.empty() ? std::vector<Path>() : std::vector{found.begin()->second};
}

}  // namespace

bool is_coco_file(const Path& file) {
  if (!has_ending(file, ".json")) return false;
  const std::string name = lower_case(file.filename().native());
  if (name.starts_with("instances") || name.ends_with(".coco.json")) return true;
  const std::string start = start_of(file);
  const auto has = [&](std::string_view key) { return start.find(key) != std::string::npos; };
  return (has("\"images\"") && has("\"file_name\"")) || (has("\"annotations\"") && has("\"category_id\""));
}

Layout coco_layout(const Path& root, std::vector<Path> files) {
  // COCO's own download has these beside its boxes.
  const auto is_other_task = [](const Path& file) {
    const std::string name = file.filename();
    return is_among(name.substr(0, name.find('_')), "captions person panoptic stuff image") &&
           name.find("20") != std::string::npos;
  };
  if (!std::ranges::all_of(files, is_other_task)) std::erase_if(files, is_other_task);
  std::map<std::optional<SplitName>, std::vector<Path>> splits;
  for (const Path& file : files) splits[split_of(file, root)].push_back(file);

  Layout layout = {Layout::Format::coco, "COCO", root, splits[SplitName::training], splits[SplitName::validation]};
  if (layout.validation.empty()) layout.validation = splits[SplitName::test];
  if (layout.training.empty()) layout.training = splits[std::nullopt];
  if (layout.training.empty()) layout.training.swap(layout.validation);
  if (is_for_annotations(root)) layout.root = real_path(root).parent_path();
  for (const std::vector<Path>& split : {layout.training, layout.validation}) {
    if (split.size() < 2) continue;
    throw InputError({root.string()}, fmt::format("it holds both {} and {}", split[0].string(), split[1].string()),
                     "Give the one to train on as DATA.");
  }
  return layout;
}

Layout coco_layout(const Path& file) {
  const Path path = spelt_out(file);
  const Path folder = path.parent_path();
  const bool is_inner = is_for_annotations(folder) || split_named_in(folder.filename());
  Layout layout = {Layout::Format::coco, "COCO", is_inner ? folder_of(folder) : folder, {path}};
  if (split_of(path, layout.root) == SplitName::training) layout.validation = counterpart(path, layout.root);
  return layout;
}

}  // namespace snugnet
