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

/// The folders named for splits that have folders in them.
SplitPaths parts_of(const Path& folder) {
  const auto rank =
      [usual = split("train training valid val validation validate dev eval test testing", " ")](const Path& part) {
        return std::ranges::find(usual, lower_case(part.filename().native())) - usual.begin();
      };
  SplitPaths parts = find_splits(folders_in(folder));
  for (std::vector<Path>* split : {&parts.training, &parts.validation, &parts.test}) {
    std::erase_if(*split, [](const Path& part) { return folders_in(part).empty(); });
    std::ranges::stable_sort(*split, {}, rank);
  }
  return parts;
}

/// An archive of one split unpacks into a folder of its own.
std::optional<Path> first_part(std::span<const Path> parts) {
  if (parts.empty()) return std::nullopt;
  const std::vector<Path> inner = folders_in(parts.front());
  const bool is_wrapped =
      inner.size() == 1 && split_named_in(inner.front().filename()) && !folders_in(inner.front()).empty();
  return is_wrapped ? inner.front() : parts.front();
}

/// The one among these that holds the data set, if it is not they that are the classes.
std::optional<Path> wrapper_among(std::span<const Path> folders, std::span<const std::string> trained_names) {
  if (folders.size() == 1 && std::ranges::count(trained_names, folders.front().filename().native()) == 0)
    return folders.front();
  const auto is_split = [](const Path& own) {
    const SplitPaths parts = parts_of(own);
    return !parts.training.empty() && !parts.for_scoring().empty();
  };
  return std::ranges::count_if(folders, is_split) == 1 ? std::optional(*std::ranges::find_if(folders, is_split))
                                                       : std::nullopt;
}

void require_classes(const Path& folder, std::span<const Path> classes) {
  const auto refuse = [&](std::string_view cause, std::string_view mend) {
    throw InputError({folder.string()}, cause, mend);
  };
  const std::vector<std::string> names = names_of(classes);
  if (const SplitPaths splits = find_splits(classes); !splits.training.empty() && !splits.for_scoring().empty()) {
    refuse(
        "its folders are named for training and testing, but hold no folder for each class",
        "Put each image under train/CLASS/ or test/CLASS/. Labels in a CSV file or in file names are not read here.");
  }
  if (std::ranges::count(names, "images") > 0 && std::ranges::count(names, "labels") > 0)
    refuse("this is a detector's data set, but the model is a classifier",
           "Give a detector, or leave out MODEL for the built-in one.");
  for (const Path& own : classes) {
    const std::vector<std::string> inner = names_of(folders_in(own));
    if (inner.size() > 1 && std::ranges::includes(names, inner))
      refuse(fmt::format("{} is no class, but holds the other classes again", own.string()),
             "Move it away, or give it as DATA.");
  }
}

void warn_of_unread_folders(const Path& folder, const SplitPaths& parts, const Warn& warn) {
  for (const Path& other : folders_with_images(folder)) {
    const bool is_test = split_named_in(other.filename()) == SplitName::test && !parts.for_scoring().empty();
    if (other == parts.training.front() || is_test || (!parts.validation.empty() && other == parts.validation.front()))
      continue;
    warn(located({other.string()},
                 parts.for_scoring().empty()
                     ? "this is left out. For validation it must be named valid, and hold a folder for each class"
                     : "this is left out"));
  }
}

}  // namespace

bool has_training_folder(const Path& folder) { return !parts_of(folder).training.empty(); }

std::optional<ClassSets> read_class_folders(const Path& folder, const Warn& warn,
                                            std::span<const std::string> trained_names) {
  const SplitPaths parts = parts_of(folder);
  const std::optional<Path> training = first_part(parts.training);
  const std::optional<Path> test = first_part(parts.for_scoring());
  std::vector<Path> classes = training ? folders_in(*training) : folders_with_images(folder);
  if (!training) {
    if (const std::optional<Path> inner = wrapper_among(classes, trained_names))
      return read_class_folders(*inner, warn, trained_names);
    for (const Path& part : parts.validation) std::erase(classes, part);
    for (const Path& part : parts.test) std::erase(classes, part);
    if (classes.empty()) return test ? read_class_folders(*test, warn, trained_names) : std::nullopt;
  }
  require_classes(training.value_or(folder), classes);

  ClassSets sets = {.names = trained_names.empty() ? names_of(classes)
                                                   : std::vector(trained_names.begin(), trained_names.end())};
  if (trained_names.empty() || !test) sets.training = read_part(training.value_or(folder), classes, sets.names, warn);
  if (test) sets.test = read_part(*test, folders_in(*test), sets.names, warn);
  if (training && sets.training) warn_of_unread_folders(folder, parts, warn);
  return sets;
}

}  // namespace snugnet
