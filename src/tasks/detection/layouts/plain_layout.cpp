#include "tasks/detection/layouts/plain_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "data/data_file.hpp"
#include "data/folders.hpp"
#include "data/splits.hpp"
#include "tasks/detection/layouts/label_folders.hpp"

namespace snugnet {
namespace {

bool is_list_of_images(const Path& file) {
  if (!has_ending(file, ".txt") || !split_named_in(file.filename())) return false;
  const std::string start = start_of(file);
  return std::ranges::any_of(split(start, "\r\n"),
                             [](std::string_view line) { return is_named_as_image(unquoted(line)); });
}

/// labelImg leaves a file in each folder, and only ever adds to its end.
std::vector<std::string> listed_names(const Survey& survey, const LabelFolders& labels) {
  const auto lists_names = [](const Path& file) {
    if (file.native().ends_with("_classes.names")) return false;  // a run's
    return has_ending(file, ".names .labels") || Survey::named(names_files)(file);
  };
  std::vector<Path> files =
      survey.all_files([&](const Path& file) { return lists_names(file) && labels.has_labels_under(folder_of(file)); });
  if (files.empty()) files = survey.files(lists_names);
  std::vector<std::string> longest;
  for (const Path& file : files) {
    std::vector<std::string> names = read_names(file);
    if (names.size() > longest.size()) names.swap(longest);
    if (std::equal(names.begin(), names.end(), longest.begin())) continue;
    throw InputError(
        {survey.root().string()}, fmt::format("{} and {} list other classes", files[0].string(), file.string()),
        "If these are two data sets, give one as DATA. Else keep only the file by which the labels count.");
  }
  return longest;
}

/// Returns whether there are any.
bool take_voc_lists(const Path& image_sets, Layout& layout) {
  const std::vector<Path> files = files_in(is_folder(image_sets / "Main") ? image_sets / "Main" : image_sets);
  const auto first_of = [&](std::string_view names) -> std::vector<Path> {
    for (const std::string_view name : split(names, " ")) {
      const auto found = std::ranges::find_if(files, Survey::named(name));
      if (found != files.end() && !trim(start_of(*found)).empty()) return {*found};
    }
    return {};
  };
  layout.training = first_of("train.txt");
  layout.validation = first_of(layout.training.empty() ? "test.txt" : "val.txt valid.txt validation.txt test.txt");
  if (layout.training.empty()) layout.training = first_of("trainval.txt");
  if (layout.training.empty()) {
    layout.validation.clear();
    return false;
  }
  const std::vector<Path> beside = folders_in(folder_of(image_sets));
  const auto images = std::ranges::find_if(beside, Survey::named("jpegimages pngimages images"));
  layout.listed_by_id = images == beside.end() ? layout.root : *images;
  layout.unlabelled = Unlabelled::refused;
  return true;
}

/// A folder that is named for training counts only if there is another split: a class may be called "train".
SplitPaths split_folders(const Path& root, const LabelFolders& labels) {
  SplitPaths all;
  std::vector<Path> lone_training;
  const auto append = [](std::vector<Path>& to, const std::vector<Path>& more) {
    to.insert(to.end(), more.begin(), more.end());
  };
  walk_folders(root, [&](const Path& folder) {
    for (const std::vector<Path>* taken : {&all.training, &all.validation, &all.test}) {
      if (std::ranges::count(*taken, folder) > 0) return false;
    }
    SplitPaths here = find_splits(folders_in(folder));
    for (std::vector<Path>* split : {&here.training, &here.validation, &here.test})
      std::erase_if(*split, [&](const Path& own) { return !labels.has_images_under(own); });
    append(here.for_scoring().empty() ? lone_training : all.training, here.training);
    append(all.validation, here.validation);
    append(all.test, here.test);
    return true;
  });
  if (all.training.empty() && !all.for_scoring().empty() && !lone_training.empty())
    all.training = {lone_training.front()};
  return all;
}

std::vector<Path> labelled_outside(const LabelFolders& labels, std::initializer_list<std::span<const Path>> groups) {
  std::vector<Path> outside = labels.labelled_folders();
  for (const std::span<const Path> folders : groups) {
    for (const Path& folder : folders)
      std::erase_if(outside, [&](const Path& own) {
        return lies_under(own, folder) || lies_under(real_path(own), real_path(folder));
      });
  }
  return outside;
}

void take_folders(const Survey& survey, const LabelFolders& labels, Layout& layout, const Warn& warn) {
  SplitPaths splits = split_folders(layout.root, labels);
  for (std::vector<Path>* split : {&splits.validation, &splits.test}) {
    layout.other_splits.insert(layout.other_splits.end(), split->begin(), split->end());
    std::erase_if(*split, [&](const Path& folder) { return !labels.has_labels_under(folder); });
  }
  layout.validation = splits.for_scoring();
  if (!layout.training.empty()) return;

  layout.training = splits.training;
  if (layout.training.empty()) {
    // Masks and drawings may lie beside the folder of images.
    layout.training = survey.folders(Survey::named("images jpegimages"));
    std::erase_if(layout.training, [&](const Path& own) {
      return std::ranges::any_of(layout.other_splits, [&](const Path& other) { return lies_under(own, other); });
    });
    if (!labelled_outside(labels, {layout.training, layout.other_splits}).empty()) layout.training = {layout.root};
    if (labelled_outside(labels, {layout.other_splits}).empty()) {
      layout.training = std::exchange(layout.validation, {});
      layout.other_splits.clear();
    }
  } else if (const std::vector<Path> rest = labelled_outside(labels, {layout.training, layout.other_splits});
             !rest.empty()) {
    warn(located({rest.front().string()}, "these labelled images are in no split's folder, and so left out"));
  }
}

}  // namespace

bool take_image_lists(std::span<const Path> files, Layout& layout) {
  std::vector<Path> lists;
  std::ranges::copy_if(files, std::back_inserter(lists), is_list_of_images);
  // So that train.txt comes before trainval.txt.
  std::ranges::stable_sort(lists, {}, [](const Path& list) { return list.native().size(); });
  const SplitPaths splits = find_splits(lists);
  if (splits.training.empty()) return false;
  const std::vector<Path>& others =
      Survey::named("trainval.txt")(splits.training.front()) ? splits.test : splits.for_scoring();
  layout.training = {splits.training.front()};
  if (!others.empty()) layout.validation = {others.front()};
  return true;
}

Layout plain_layout(const Survey& survey, const Warn& warn) {
  const Path& root = survey.root();
  auto labels = std::make_shared<LabelFolders>(root, ".txt");
  Layout layout = {.kind = "YOLO labels", .root = root, .names = listed_names(survey, *labels)};
  const std::optional<Path> image_sets = survey.sole(survey.folders(Survey::named("imagesets")));
  // Where a set was converted and has both, only the XML files are sure to name their classes.
  if (layout.names.empty() || image_sets || labels->labelled_folders().empty()) {
    if (auto xml = std::make_shared<LabelFolders>(root, ".xml"); !xml->labelled_folders().empty()) {
      labels = xml;
      layout.format = Layout::Format::voc;
      layout.kind = "Pascal VOC";
    }
  }
  if (labels->labelled_folders().empty()) {
    throw InputError({root.string()},
                     labels->has_images_under(root) ? "no image in this folder has labels that Snugnet can read"
                                                    : "there is no image in this folder",
                     "Give the unpacked folder that holds both the images and their labels. For a detector those are "
                     "YOLO's .txt files, Pascal VOC's .xml files or a COCO JSON.");
  }
  layout.find_labels = [labels](const Path& image) { return labels->find(image); };
  if (!survey.files(Survey::named("_darknet.labels")).empty()) layout.unlabelled = Unlabelled::refused;

  if (image_sets && layout.format == Layout::Format::voc && take_voc_lists(*image_sets, layout)) return layout;
  take_image_lists(survey.files(is_list_of_images), layout);
  if (layout.validation.empty()) take_folders(survey, *labels, layout, warn);
  return layout;
}

}  // namespace snugnet
