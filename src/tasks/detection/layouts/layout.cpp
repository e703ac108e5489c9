#include "tasks/detection/layouts/layout.hpp"

#include <algorithm>

#include "data/data_file.hpp"
#include "data/folders.hpp"
#include "data/splits.hpp"
#include "tasks/data_lists.hpp"
#include "tasks/detection/layouts/coco_layout.hpp"
#include "tasks/detection/layouts/data_yaml.hpp"
#include "tasks/detection/layouts/label_folders.hpp"
#include "tasks/detection/layouts/plain_layout.hpp"

namespace snugnet {
namespace {

/// Other programs use the ending too.
bool is_darknet_data_file(const Path& file) {
  return has_ending(file, ".data") && lower_case(start_of(file)).find("classes") != std::string::npos;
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
  if (!take_image_lists(files_in(layout.root), layout) || file.train) layout.training = {training_list_of(file)};
  if (file.valid) layout.validation = {*file.valid};
  return layout;
}

/// YOLO's copy of COCO keeps the file for validation, to be scored by.
bool are_only_for_scoring(std::span<const Path> coco_files, const Path& root) {
  const auto trains = [&](const Path& file) {
    return split_of(file, root).value_or(SplitName::training) == SplitName::training;
  };
  return std::ranges::none_of(coco_files, trains) && !LabelFolders(root, ".txt").labelled_folders().empty();
}

}  // namespace

Layout find_layout(const Path& data, bool trains, const Audit& audit) {
  require_file_or_folder(data);
  if (!is_folder(data)) return has_ending(data, ".json") ? coco_layout(data) : read_data_yaml(data, trains, audit);

  const Survey survey(data);
  const Survey::Test is_usual_yaml = Survey::named("data.yaml");
  std::vector<Path> yamls = survey.files(is_data_yaml);
  if (std::ranges::any_of(yamls, is_usual_yaml)) std::erase_if(yamls, std::not_fn(is_usual_yaml));
  if (const std::optional<Path> yaml = survey.sole(yamls)) return read_data_yaml(*yaml, trains, audit);
  if (const std::optional<Path> file = survey.sole(survey.files(is_darknet_data_file)))
    return data_file_layout(*file, audit);
  const std::vector<Path> files = survey.files(is_coco_file);
  return files.empty() || are_only_for_scoring(files, data) ? plain_layout(survey, audit.warn)
                                                            : coco_layout(data, files);
}

bool holds_boxes(const Path& folder) {
  const auto describes_set = [](const Path& file) {
    return is_data_yaml(file) || is_darknet_data_file(file) || is_coco_file(file);
  };
  const auto has_labels = [&](std::string_view ending) {
    return !LabelFolders(folder, ending).labelled_folders().empty();
  };
  return !Survey(folder).files(describes_set).empty() || has_labels(".txt") || has_labels(".xml");
}

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

}  // namespace snugnet
