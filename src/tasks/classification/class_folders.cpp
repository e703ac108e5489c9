#include "tasks/classification/class_folders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include <set>
#include "base/encoding.hpp"
#include "base/text.hpp"

namespace snugnet {
namespace {

/// In order, without those that viewers and file systems leave behind, and without notes and annotations.
std::vector<std::string> names_in(const Path& folder, bool of_folders) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename().string();
    const bool litter = name.starts_with('.') || is_among(name, "__MACOSX @eaDir Thumbs.db desktop.ini");
    const bool is_text =
        !of_folders && is_among(lower_case(entry.path().extension().string()), ".csv .json .md .txt .xml");
    if (!litter && !is_text && entry.is_directory(absent) == of_folders) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

/// The first of these names, in any case, whose folder has folders in it.
std::optional<Path> find_part(const Path& folder, std::string_view names) {
  const std::vector<std::string> present = names_in(folder, true);
  for (const std::string_view wanted : split(names, " ")) {
    for (const std::string& name : present) {
      if (lower_case(name) == wanted && !names_in(folder / name, true).empty()) return folder / name;
    }
  }
  return std::nullopt;
}

/// A link back to a folder that is being read is not followed.
void add_images_under(const Path& top, ImageFiles& files) {
  std::deque<Path> waiting = {top};
  std::set<Path> seen = {canonical(top.parent_path())};
  while (!waiting.empty()) {
    const Path folder = std::move(waiting.front());
    waiting.pop_front();
    if (!seen.insert(canonical(folder)).second) continue;
    for (const std::string& name : names_in(folder, false)) files.add(folder / name);
    for (const std::string& name : names_in(folder, true)) waiting.push_back(folder / name);
  }
}

std::unique_ptr<ClassSet> read_part(const Path& folder, const std::vector<std::string>& names, const Warn& warn) {
  auto owned = std::make_unique<ImageFiles>(folder);
  ImageFiles& files = *owned;
  auto set = std::make_unique<ClassSet>(std::move(owned));
  for (const std::string& name : names_in(folder, true)) {
    const Location where = {(folder / name).string()};
    if (!is_utf8(name)) throw InputError(where, "the folder's name is not valid text", "Rename it, in UTF-8.");
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      throw InputError(where, "the training set has no class of this name", "Rename or remove the folder.");
    const int64_t before = files.size();
    add_images_under(folder / name, files);
    for (int64_t index = before; index < files.size(); ++index)
      set->add_class(static_cast<int32_t>(found - names.begin()));
  }
  if (files.size() == 0)
    throw InputError({folder.string()}, "it holds no image", "Put them in a folder for each class.");
  if (const std::vector<std::string> loose = names_in(folder, false); !loose.empty()) {
    warn(located({folder.string()}, fmt::format("{} in no class's folder, and so left out (first {})",
                                                counted(std::ssize(loose), "file is", "files are"), loose.front())));
  }
  return set;
}

}  // namespace

std::optional<ClassSets> read_class_folders(const Path& folder, int64_t classes, const Warn& warn,
                                            std::span<const std::string> trained_names) {
  const std::optional<Path> training = trained_names.empty() ? find_part(folder, "train training") : std::nullopt;
  const std::optional<Path> test = find_part(folder, "valid val validation validate dev eval test testing");
  if (!training && (trained_names.empty() || !test)) return std::nullopt;
  ClassSets sets = {.names =
                        training ? names_in(*training, true) : std::vector(trained_names.begin(), trained_names.end())};
  if (std::ssize(sets.names) != classes) {
    throw InputError({training.value_or(folder).string()},
                     fmt::format("it has folders for {} classes, but the model has {}", sets.names.size(), classes),
                     fmt::format("Pass --set classes={}.", sets.names.size()));
  }
  if (training) sets.training = read_part(*training, sets.names, warn);
  if (test) sets.test = read_part(*test, sets.names, warn);
  for (const std::string& name : test ? std::vector<std::string>() : names_in(folder, true)) {
    const std::vector<std::string> inner = names_in(folder / name, true);
    const bool has_classes = std::ranges::find_first_of(inner, sets.names) != inner.end();
    if (folder / name == training || !(has_classes || is_among(lower_case(name), "valid val validation test")))
      continue;
    warn(located({(folder / name).string()},
                 "this is left out. For validation it must be named valid, and hold a folder for each class"));
  }
  return sets;
}

}  // namespace snugnet
