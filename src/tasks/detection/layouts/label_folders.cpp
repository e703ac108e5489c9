#include "tasks/detection/layouts/label_folders.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/folders.hpp"
#include "data/splits.hpp"

namespace snugnet {

std::vector<std::string> telling_names(const Path& path) {
  constexpr std::string_view usual_words =
      "jpegimages images image imgs img labels label annotations annotation xmls xml _ - .";
  std::vector<std::string> names;
  for (const Path& part : path) {
    std::string name = lower_case(part.native());
    for (const std::string_view word : split(usual_words, " ")) {
      while (name.find(word) != std::string::npos) name.erase(name.find(word), word.size());
    }
    if (!trim(name).empty()) names.emplace_back(trim(name));
  }
  std::ranges::sort(names);
  return names;
}

LabelFolders::LabelFolders(const Path& root, std::string_view ending) : root_(root) {
  walk_folders(root, [&](const Path& path) {
    Folder folder = {path, real_path(path), telling_names(path.lexically_relative(root))};
    for (const Path& file : files_in(path)) {
      if (has_ending(file, ending)) folder.labels.emplace(file.stem(), file.extension());
      folder.has_images = folder.has_images || is_named_as_image(file);
    }
    if (folder.has_images || !folder.labels.empty()) folders_.push_back(std::move(folder));
    return true;
  });
  for (const Folder& folder : folders_) {
    std::vector<const Folder*> own = folder.has_images ? labels_for(folder) : std::vector<const Folder*>();
    if (own.empty()) continue;
    label_folders_[folder.real] = std::move(own);
    labelled_.push_back(folder.path);
  }
}

std::optional<Path> LabelFolders::Folder::label_of(const Path& image) const {
  for (const Path& stem : {image.stem(), image.filename()}) {
    if (const auto found = labels.find(stem); found != labels.end()) return path / (found->first + found->second);
  }
  return std::nullopt;
}

int64_t LabelFolders::distance(const Folder& one, const Folder& other) {
  std::vector<std::string_view> different;
  std::ranges::set_symmetric_difference(one.names, other.names, std::back_inserter(different));
  return std::ssize(different);
}

// Frames are numbered alike in every split, and masks as their images are.
bool LabelFolders::is_anothers(const Folder& labels, const Folder& images) const {
  const auto split = split_of(images.path, root_);
  if (split && split_of(labels.path, root_).value_or(*split) != *split) return true;
  return distance(labels, images) > 0 && std::ranges::any_of(folders_, [&](const Folder& other) {
           return other.has_images && !lies_under(images.path, other.path) && !lies_under(labels.path, other.path) &&
                  distance(labels, other) == 0;
         });
}

std::vector<const LabelFolders::Folder*> LabelFolders::labels_for(const Folder& images) const {
  std::vector<Path> unlabelled = files_in(images.path);
  std::erase_if(unlabelled, std::not_fn(is_named_as_image));
  std::vector<const Folder*> found;
  if (std::erase_if(unlabelled, [&](const Path& image) { return images.label_of(image).has_value(); }) > 0)
    found.push_back(&images);

  std::multimap<int64_t, const Folder*> nearest;
  // Thousands of folders may each have their twin, so the others are opened only for lack of one.
  for (const bool twins_only : {true, false}) {
    for (const Folder& other : folders_) {
      if (other.has_images || (other.names == images.names) != twins_only) continue;
      if (std::ranges::any_of(unlabelled, [&](const Path& image) { return other.label_of(image).has_value(); }))
        nearest.emplace(distance(other, images), &other);
    }
    if (!nearest.empty() || !found.empty()) break;
  }
  while (!nearest.empty() && is_anothers(*nearest.begin()->second, images)) nearest.erase(nearest.begin());
  if (nearest.empty()) return found;
  const auto [least, best] = *nearest.begin();
  for (auto rival = std::next(nearest.begin()); rival != nearest.upper_bound(least); ++rival) {
    if (is_anothers(*rival->second, images)) continue;
    throw InputError(
        {images.path.string()},
        fmt::format("its labels may be those in {} or in {}", best->path.string(), rival->second->path.string()),
        "Name the right folder labels, and move the other out of the data set.");
  }
  found.push_back(best);
  return found;
}

std::optional<Path> LabelFolders::find(const Path& image) const {
  const auto own = label_folders_.find(real_path(image.parent_path()));
  if (own == label_folders_.end()) return std::nullopt;
  const std::optional<Path> first = own->second.front()->label_of(image);
  return first ? first : own->second.back()->label_of(image);
}

bool LabelFolders::has_images_under(const Path& folder) const {
  const Path real = real_path(folder);
  return std::ranges::any_of(folders_, [&](const Folder& own) {
    return own.has_images && (lies_under(own.real, real) || lies_under(own.path, folder));
  });
}

bool LabelFolders::has_labels_under(const Path& folder) const {
  const Path real = real_path(folder);
  return std::ranges::any_of(folders_, [&](const Folder& own) {
    if (!lies_under(own.real, real) && !lies_under(own.path, folder)) return false;
    return own.has_images
               ? label_folders_.contains(own.real)
               : std::ranges::any_of(label_folders_, [&](const auto& entry) { return entry.second.back() == &own; });
  });
}

}  // namespace snugnet
