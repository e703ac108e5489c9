#include "tasks/detection/layouts/label_folders.hpp"

#include <algorithm>

#include "data/folders.hpp"
#include "data/splits.hpp"

namespace snugnet {
namespace {

Path real_path(const Path& folder) {
  std::error_code absent;
  return canonical(folder.empty() ? "." : folder, absent);
}

bool lies_under(const Path& path, const Path& folder) { return *path.lexically_relative(folder).begin() != ".."; }

int64_t shared_names(const Path& one, const Path& other) {
  return std::ranges::count_if(one, [&](const Path& name) { return std::ranges::count(other, name) > 0; });
}

}  // namespace

LabelFolders::LabelFolders(const Path& root, std::string_view ending) {
  walk_folders(root, [&](const Path& path) {
    Folder folder = {path};
    for (const Path& file : files_in(path)) {
      if (has_ending(file, ending)) folder.labels.emplace(file.stem(), file.extension());
      folder.has_images = folder.has_images || is_named_as_image(file);
    }
    if (folder.has_images || !folder.labels.empty()) folders_.push_back(std::move(folder));
    return true;
  });
  for (const Folder& folder : folders_) {
    if (folder.has_images) label_folders_[real_path(folder.path)] = labels_for(folder, root);
  }
}

std::optional<Path> LabelFolders::Folder::label_of(const Path& image) const {
  for (const Path& stem : {image.stem(), image.filename()}) {
    if (const auto found = labels.find(stem); found != labels.end()) return path / (found->first + found->second);
  }
  return std::nullopt;
}

// Frames are numbered alike in every folder. So the labels of other images, or of another split, are out of the
// question.
const LabelFolders::Folder* LabelFolders::labels_for(const Folder& images, const Path& root) const {
  std::vector<Path> own = files_in(images.path);
  std::erase_if(own, std::not_fn(is_named_as_image));
  const auto serves = [&](const Folder& folder) {
    return std::ranges::any_of(own, [&](const Path& image) { return folder.label_of(image).has_value(); });
  };
  if (serves(images)) return &images;

  const auto split = split_of(images.path, root);
  std::multimap<int64_t, const Folder*, std::greater<>> likeliest;
  for (const Folder& other : folders_) {
    if (other.has_images || (split && split_of(other.path, root).value_or(*split) != *split)) continue;
    likeliest.emplace(shared_names(other.path, images.path), &other);
  }
  const auto found = std::ranges::find_if(likeliest, [&](const auto& entry) { return serves(*entry.second); });
  return found == likeliest.end() ? nullptr : found->second;
}

std::optional<Path> LabelFolders::find(const Path& image) const {
  const auto found = label_folders_.find(real_path(image.parent_path()));
  return found != label_folders_.end() && found->second != nullptr ? found->second->label_of(image) : std::nullopt;
}

bool LabelFolders::has_images_under(const Path& folder) const {
  return std::ranges::any_of(folders_,
                             [&](const Folder& own) { return own.has_images && lies_under(own.path, folder); });
}

bool LabelFolders::has_labels_under(const Path& folder, std::span<const Path> except) const {
  return std::ranges::any_of(folders_, [&](const Folder& own) {
    const auto holds_it = [&](const Path& other) { return lies_under(own.path, other); };
    return own.has_images && holds_it(folder) && std::ranges::none_of(except, holds_it) &&
           label_folders_.at(real_path(own.path)) != nullptr;
  });
}

}  // namespace snugnet
