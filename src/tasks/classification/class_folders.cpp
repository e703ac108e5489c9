#include "tasks/classification/class_folders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "data/folders.hpp"
#include "data/splits.hpp"

namespace snugnet {
namespace {

/// Without notes and annotations.
std::vector<Path> pictures_in(const Path& folder) {
  std::vector<Path> files = files_in(folder);
  std::erase_if(files, [](const Path& file) { return has_ending(file, ".csv .json .md .txt .xml"); });
  return files;
}

std::vector<std::string> names_of(std::span<const Path> folders) {
  std::vector<std::string> names;
  for (const Path& folder : folders) names.push_back(folder.filename());
  return names;
}

/// The first of these names, in any case, whose folder has folders in it.
std::optional<Path> find_part(const Path& folder, std::string_view names) {
  const std::vector<Path> present = folders_in(folder);
  for (const std::string_view wanted : split(names, " ")) {
    for (const Path& part : present) {
      if (lower_case(part.filename().native()) == wanted && !folders_in(part).empty()) return part;
    }
  }
  return std::nullopt;
}

/// A run's folder, say, is no class.
std::vector<Path> folders_with_images(const Path& folder) {
  std::vector<Path> folders = folders_in(folder);
  std::erase_if(folders, [](const Path& inner) {
    bool found = false;
    walk_folders(inner, [&](const Path& own) {
      return !(found = found || std::ranges::any_of(files_in(own), is_named_as_image));
    });
    return !found;
  });
  return folders;
}

/// A link back to a folder that is being read is not followed.
void add_images_under(const Path& top, ImageFiles& files) {
  std::deque<Path> waiting = {top};
  std::set<Path> seen = {canonical(top.parent_path())};
  while (!waiting.empty()) {
    const Path folder = std::move(waiting.front());
    waiting.pop_front();
    if (!seen.insert(canonical(folder)).second) continue;
    for (const Path& file : pictures_in(folder)) files.add(file);
    for (const Path& inner : folders_in(folder)) waiting.push_back(inner);
  }
}

std::unique_ptr<ClassSet> read_part(const Path& folder, std::span<const Path> classes,
                                    const std::vector<std::string>& names, const Warn& warn) {
  auto owned = std::make_unique<ImageFiles>(folder);
  ImageFiles& files = *owned;
  auto set = std::make_unique<ClassSet>(std::move(owned));
  for (const std::string& name : names_of(classes)) {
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
  std::vector<Path> loose = files_in(folder);
  std::erase_if(loose, std::not_fn(is_named_as_image));
  if (!loose.empty()) {
    warn(located({folder.string()},
                 fmt::format("{} in no class's folder, and so left out (first {})",
                             counted(std::ssize(loose), "file is", "files are"), loose.front().filename().string())));
  }
  return set;
}

void warn_of_unread_parts(const Path& training, std::span<const std::string> names, const Warn& warn) {
  for (const Path& part : folders_in(training.parent_path())) {
    const std::vector<std::string> inner = names_of(folders_in(part));
    const bool has_classes = std::ranges::find_first_of(inner, names) != inner.end();
    if (part == training ||
        !(has_classes || is_among(lower_case(part.filename().native()), "valid val validation test")))
      continue;
    warn(located({part.string()},
                 "this is left out. For validation it must be named valid, and hold a folder for each class"));
  }
}

}  // namespace

std::optional<ClassSets> read_class_folders(const Path& folder, const Warn& warn,
                                            std::span<const std::string> trained_names) {
  std::optional<Path> training = find_part(folder, "train training");
  std::optional<Path> test = find_part(folder, "valid val validation validate dev eval test testing");
  if (!training) training.swap(test);
  const std::vector<Path> classes = training ? folders_in(*training) : folders_with_images(folder);
  if (!training && classes.empty()) return std::nullopt;
  const auto is_named = [&](SplitName split) {
    return std::ranges::any_of(classes, [&](const Path& own) { return split_named_in(own.filename()) == split; });
  };
  if (!training && is_named(SplitName::training) && (is_named(SplitName::validation) || is_named(SplitName::test))) {
    throw InputError(
        {folder.string()}, "its folders are named for training and testing, but hold no folder for each class",
        "Put each image under train/CLASS/ or test/CLASS/. Labels in a CSV file or in file names are not read here.");
  }
  // An archive often unpacks into a folder of its own.
  if (!training && classes.size() == 1 && std::ranges::count(trained_names, classes.front().filename().native()) == 0)
    return read_class_folders(classes.front(), warn, trained_names);

  ClassSets sets = {.names = trained_names.empty() ? names_of(classes)
                                                   : std::vector(trained_names.begin(), trained_names.end())};
  if (trained_names.empty() || !test) sets.training = read_part(training.value_or(folder), classes, sets.names, warn);
  if (test) sets.test = read_part(*test, folders_in(*test), sets.names, warn);
  if (training && !test) warn_of_unread_parts(*training, sets.names, warn);
  return sets;
}

}  // namespace snugnet
