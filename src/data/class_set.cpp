#include "data/class_set.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/workers.hpp"
#include "data/tally.hpp"
#include "data/written_path.hpp"

namespace snugnet {
namespace {

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// The classes that a path may stand for.
std::vector<int32_t> classes_in(const Path& path, std::span<const std::string> labels) {
  std::vector<int32_t> found;
  for (int32_t index = 0; index < std::ssize(labels); ++index) {
    if (holds(path.native(), labels[index])) found.push_back(index);
  }
  if (found.size() < 2) return found;
  for (Path folder = path.parent_path(); folder.has_filename(); folder = folder.parent_path()) {
    const auto named = std::ranges::find_if(found, [&](int32_t index) { return folder.filename() == labels[index]; });
    if (named != found.end()) return {*named};
  }
  std::vector<int32_t> in_name;
  const std::string name = path.filename().string();
  for (const int32_t index : found) {
    const auto covers = [&](int32_t other) {
      return other != index && holds(name, labels[other]) && holds(labels[other], labels[index]);
    };
    if (holds(name, labels[index]) && std::ranges::none_of(found, covers)) in_name.push_back(index);
  }
  return in_name.size() == 1 ? in_name : found;
}

/// In order, without those that viewers and file systems leave behind.
std::vector<std::string> names_in(const Path& folder, bool of_folders) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename().string();
    const bool litter = name.starts_with('.') || name == "__MACOSX" || name == "Thumbs.db" || name == "desktop.ini";
    if (!litter && entry.is_directory() == of_folders) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::unique_ptr<ClassSet> read_folders(const Path& folder, const std::vector<std::string>& names) {
  auto owned = std::make_unique<ImageFiles>(folder);
  ImageFiles& files = *owned;
  auto set = std::make_unique<ClassSet>(std::move(owned));
  for (const std::string& name : names_in(folder, true)) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      throw InputError({(folder / name).string()}, "train/ has no class of this name", "Rename or remove the folder.");
    }
    for (const std::string& file : names_in(folder / name, false)) {
      files.add(folder / name / file);
      set->add_class(static_cast<int32_t>(found - names.begin()));
    }
  }
  if (files.size() == 0)
    throw InputError({folder.string()}, "it holds no image", "Put them in a folder for each class.");
  return set;
}

}  // namespace

std::unique_ptr<ClassSet> read_class_list(const Path& list, const Path& data_folder,
                                          std::span<const std::string> labels, const Audit& audit) {
  auto owned = std::make_unique<ImageFiles>(list);
  ImageFiles& files = *owned;
  auto set = std::make_unique<ClassSet>(std::move(owned));
  Tally unclear;
  Workers workers;
  read_image_list(list, data_folder, audit, [&](std::span<const ListedImage> images) {
    std::vector<int32_t> classes(images.size(), -1);
    const auto classify = [&](int64_t index) {
      const auto& [path, written, line] = images[index];
      const std::vector<int32_t> found = classes_in(to_path(written), labels);
      if (found.size() == 1) {
        classes[index] = found.front();
        return;
      }
      const std::string held =
          found.empty() ? "no label"
                        : fmt::format("both {} and {}", excerpt(labels[found[0]]), excerpt(labels[found[1]]));
      unclear.add(line, located({list.string(), line}, fmt::format("{} holds {}", excerpt(written), held)));
    };
    workers.for_each(std::ssize(images), classify).get();
    for (size_t index = 0; index < images.size(); ++index) {
      if (classes[index] < 0) continue;
      files.add(images[index].path);
      set->add_class(classes[index]);
    }
  });
  if (const int64_t count = unclear.count(); count > 0) {
    const std::string cause =
        fmt::format("cannot tell the class of {}:{}", counted(count, "image", "images"), unclear.examples());
    audit.refuse("unclear classes", count,
                 InputError({list.string()}, cause,
                            "Put each in a folder that is named as its label, or put just one label into its name."));
  }
  return set;
}

std::optional<ClassSets> read_class_folders(const Path& folder, int64_t classes) {
  ClassSets sets = {.names = names_in(folder / "train", true)};
  if (sets.names.empty()) return std::nullopt;
  if (std::ssize(sets.names) != classes) {
    throw InputError({(folder / "train").string()},
                     fmt::format("it has folders for {} classes, but the model has {}", sets.names.size(), classes),
                     fmt::format("Pass --set classes={}.", sets.names.size()));
  }
  sets.training = read_folders(folder / "train", sets.names);
  for (const char* name : {"valid", "val", "test"}) {
    if (!sets.test && !names_in(folder / name, true).empty()) sets.test = read_folders(folder / name, sets.names);
  }
  return sets;
}

}  // namespace snugnet
