#include "tasks/detection/layouts/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "data/data_file.hpp"
#include "data/folders.hpp"
#include "data/splits.hpp"
#include "tasks/data_lists.hpp"
#include "tasks/detection/layouts/coco_layout.hpp"
#include "tasks/detection/layouts/data_yaml.hpp"
#include "tasks/detection/layouts/label_folders.hpp"

namespace snugnet {
namespace {

constexpr std::string_view names_files = "classes.txt labels.txt";

/// The top of a folder's tree, without images and labels. An archive often unpacks into a folder or two of its own.
class Survey {
 public:
  explicit Survey(const Path& root) {
    constexpr int64_t most_depth = 4;
    walk_folders(root, [&](const Path& folder) {
      const Path below = folder.lexically_relative(root);
      const int64_t depth = below == "." ? 0 : std::distance(below.begin(), below.end());
      if (depth > 0) folders_.emplace(depth, folder);
      for (const Path& file : files_in(folder)) {
        const bool is_label =
            has_ending(file, ".txt .xml") && !is_among(lower_case(file.filename().native()), names_files);
        if (!is_label && !is_named_as_image(file)) files_.emplace(depth, file);
      }
      return depth < most_depth;
    });
  }

  using Test = std::function<bool(const Path&)>;

  // Of those that pass, the ones nearest to the top.
  std::vector<Path> files(const Test& test) const { return nearest(files_, test); }
  std::vector<Path> folders(const Test& test) const { return nearest(folders_, test); }

 private:
  static std::vector<Path> nearest(const std::multimap<int64_t, std::string>& paths, const Test& test) {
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

  std::multimap<int64_t, std::string> files_, folders_;  // by depth
};

Survey::Test named(std::string_view names) {
  return [names](const Path& path) { return is_among(lower_case(path.filename().native()), names); };
}

std::optional<Path> sole(const std::vector<Path>& found, const Path& root) {
  if (found.size() <= 1) return found.empty() ? std::nullopt : std::optional(found.front());
  throw InputError({root.string()}, fmt::format("it holds both {} and {}", found[0].string(), found[1].string()),
                   "Give the one that you mean as DATA, or its own folder.");
}

/// The first of these names, in any case, that a file in the folder has, unless that is empty.
std::optional<Path> first_file(const Path& folder, std::string_view names) {
  const std::vector<Path> files = files_in(folder);
  for (const std::string_view name : split(names, " ")) {
    const auto found = std::ranges::find_if(files, named(name));
    if (std::error_code absent; found != files.end() && file_size(*found, absent) > 0 && !absent) return *found;
  }
  return std::nullopt;
}

void take_lists(const Path& folder, Layout& layout) {
  const std::optional<Path> train = first_file(folder, "train.txt trainval.txt training.txt");
  if (!train) return;
  layout.training = {*train};
  const std::string_view others =
      named("trainval.txt")(*train) ? "test.txt" : "valid.txt val.txt validation.txt test.txt";
  if (const std::optional<Path> valid = first_file(folder, others)) layout.validation = {*valid};
}

/// CVAT's export, or any project of Darknet's.
Layout data_file_layout(const Path& path, const Audit& audit) {
  Audit quiet = audit;
  // CVAT makes a key of each subset's name, and starts each path with a folder that is not there.
  quiet.warn = quiet.note = [](const std::string&) {};
  const DataFile file = read_data_file(path, 0, quiet, {true, true}, Base::own_folder);
  Layout layout = {.kind = "a .data file's lists",
                   .root = folder_of(path),
                   .names = file.names,
                   .find_labels = find_labels,
                   .unlabelled = Unlabelled::refused};
  take_lists(layout.root, layout);
  if (file.train || layout.training.empty()) layout.training = {training_list_of(file)};
  if (file.valid) layout.validation = {*file.valid};
  return layout;
}

/// labelImg leaves a file in each folder, and only ever adds to its end.
std::vector<std::string> listed_names(const Survey& survey, const Path& root) {
  const auto lists_names = [](const Path& file) {
    if (file.native().ends_with("_classes.names")) return false;  // a run's
    return has_ending(file, ".names .labels") || named(names_files)(file);
  };
  std::vector<std::string> longest;
  const std::vector<Path> files = survey.files(lists_names);
  for (const Path& file : files) {
    std::vector<std::string> names = read_names(file);
    if (names.size() > longest.size()) names.swap(longest);
    if (std::equal(names.begin(), names.end(), longest.begin())) continue;
    throw InputError({root.string()}, fmt::format("{} and {} list other classes", files[0].string(), file.string()),
                     "Make the labels count the classes alike, and keep one of these files.");
  }
  return longest;
}

/// Folders that are named for a split count only if one is for validation or testing: a class may be called "train".
void take_split_folders(const Survey& survey, const LabelFolders& labels, Layout& layout) {
  std::map<SplitName, std::vector<Path>> splits;
  walk_folders(layout.root, [&](const Path& folder) {
    const auto name = folder == layout.root ? std::nullopt : split_named_in(folder.filename());
    if (name && labels.has_images_under(folder)) splits[*name].push_back(folder);
    return !name;
  });
  for (const SplitName name : {SplitName::validation, SplitName::test}) {
    std::vector<Path>& folders = splits[name];
    layout.other_splits.insert(layout.other_splits.end(), folders.begin(), folders.end());
    std::erase_if(folders, [&](const Path& folder) { return !labels.has_labels_under(folder); });
    if (layout.validation.empty()) layout.validation = folders;
  }
  if (!layout.other_splits.empty()) layout.training = splits[SplitName::training];
  if (!layout.training.empty()) return;
  // Masks and drawings may lie beside the folder of images, under the same names.
  layout.training = survey.folders(named("images jpegimages"));
  std::erase_if(layout.training, [&](const Path& folder) {
    return split_of(folder, layout.root).value_or(SplitName::training) != SplitName::training;
  });
  if (layout.training.empty()) layout.training = {layout.root};
  const auto is_labelled = [&](const Path& folder) { return labels.has_labels_under(folder, layout.other_splits); };
  if (std::ranges::any_of(layout.training, is_labelled)) return;
  layout.training = layout.validation.empty() ? std::vector{layout.root} : std::exchange(layout.validation, {});
  layout.other_splits.clear();
}

/// Images with a label file for each, and at most a file of names to say more.
Layout plain_layout(const Survey& survey, const Path& root) {
  Layout layout = {.kind = "YOLO labels", .root = root, .names = listed_names(survey, root)};
  const std::optional<Path> image_sets = sole(survey.folders(named("imagesets")), root);
  auto labels = std::make_shared<LabelFolders>(root, ".txt");
  // Where a set was converted and has both, only the XML files are sure to name their classes.
  if (layout.names.empty() || image_sets || !labels->has_labels_under(root)) {
    if (auto xml = std::make_shared<LabelFolders>(root, ".xml"); xml->has_labels_under(root)) {
      labels = xml;
      layout.format = Layout::Format::voc;
      layout.kind = "Pascal VOC";
    }
  }
  if (!labels->has_labels_under(root)) {
    throw InputError({root.string()},
                     labels->has_images_under(root) ? "no image in this folder has labels that Snugnet can read"
                                                    : "there is no image in this folder",
                     "A detector takes YOLO's .txt files, Pascal VOC's .xml files or a COCO JSON, with their images "
                     "and unpacked. Export the labels as one of those.");
  }
  layout.find_labels = [labels](const Path& image) { return labels->find(image); };
  if (!survey.files(named("_darknet.labels")).empty()) layout.unlabelled = Unlabelled::refused;

  if (image_sets && layout.format == Layout::Format::voc) {
    const std::vector<Path> beside = folders_in(folder_of(*image_sets));
    const auto images = std::ranges::find_if(beside, named("jpegimages pngimages images"));
    take_lists(is_folder(*image_sets / "Main") ? *image_sets / "Main" : *image_sets, layout);
    layout.listed_by_id = images == beside.end() ? root : *images;
    if (!layout.training.empty()) layout.unlabelled = Unlabelled::refused;
  } else if (const std::optional<Path> list = first_file(root, "train.txt");
             list && !is_image_or_its_labels(absolute(*list))) {
    take_lists(root, layout);
  }
  if (layout.training.empty()) take_split_folders(survey, *labels, layout);
  return layout;
}

}  // namespace

Layout find_layout(const Path& data, bool trains, const Audit& audit) {
  require_file_or_folder(data);
  if (!is_folder(data)) return has_ending(data, ".json") ? coco_layout(data) : read_data_yaml(data, trains, audit);

  const Survey survey(data);
  std::vector<Path> yamls = survey.files(is_data_yaml);
  if (std::ranges::any_of(yamls, named("data.yaml"))) std::erase_if(yamls, std::not_fn(named("data.yaml")));
  if (const std::optional<Path> yaml = sole(yamls, data)) return read_data_yaml(*yaml, trains, audit);
  if (const auto file = sole(survey.files([](const Path& own) { return has_ending(own, ".data"); }), data))
    return data_file_layout(*file, audit);
  if (const std::vector<Path> files = survey.files(is_coco_file); !files.empty()) return coco_layout(data, files);
  return plain_layout(survey, data);
}

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

}  // namespace snugnet
