// The one place that knows every task.

#include <fmt/core.h>

#include <algorithm>

#include "data/folders.hpp"
#include "tasks/classification/classification_data.hpp"
#include "tasks/classification/classification_task.hpp"
#include "tasks/data_lists.hpp"
#include "tasks/detection/detection_task.hpp"
#include "tasks/detection/layouts/data_yaml.hpp"
#include "tasks/detection/layouts/label_folders.hpp"
#include "tasks/detection/layouts/layout.hpp"
#include "tasks/pose/pose_task.hpp"
#include "tasks/task.hpp"

namespace snugnet::tasks {
namespace {

struct TaskRow {
  bool (*takes)(const Operation& head);
  const Task& (*task)();
};

constexpr TaskRow task_table[] = {
    {is_one_of<YoloHead, RegionHead, AnchorFreeHead>, detection},
    {is_one_of<ClassHead>, classification},
    {is_one_of<JointHead>, pose},
};

}  // namespace

const Task& task_of(const Network& network) {
  ensure(!network.heads().empty(), "only a network with a head has a task");
  const Operation& head = network.nodes[network.heads().back()].operation;
  const auto* row = std::ranges::find_if(task_table, [&](const TaskRow& own) { return own.takes(head); });
  ensure(row != std::end(task_table), "each head has a row in the table of tasks");
  return row->task();
}

void require_head(const Network& network, const std::string& file) {
  if (!network.heads().empty()) return;
  throw InputError({file}, "this model has no head, so there is no loss to train and no output to read",
                   "End it with [yolo] or [region] for boxes, [softmax] for classes, or [joints] for a pose.");
}

bool is_data_set(const Path& path) {
  return is_folder(path) || (is_file(path) && (has_ending(path, ".data .json") || is_data_yaml(path)));
}

DataKind kind_of_data(const Path& data) {
  require_file_or_folder(data);
  const auto needs_model = [&] {
    return InputError({data.string()}, "the built-in models find boxes and classes, and this data is of joints",
                      "Name a MODEL after it, such as models/deeppose-resnet50.cfg.");
  };
  if (is_csv(data)) throw needs_model();
  if (!is_layout(data)) {
    const DataFile file = read_data_file(data, 0, Warn([](const std::string&) {}));
    if (is_csv(file.train.value_or(""))) throw needs_model();
    return {file.labels.empty() ? "detector" : "classifier", std::ssize(file.names)};
  }
  if (!is_folder(data) || holds_boxes(data)) return {"detector"};
  constexpr std::string_view insist = "If its folders are the classes, name classifier-small after it.";
  if (!LabelFolders(data, ".json").labelled_folders().empty()) {
    throw InputError({data.string()}, "its images each have a .json file, as from LabelMe, which Snugnet does not read",
                     fmt::format("Export the boxes for YOLO, COCO or Pascal VOC. {}", insist));
  }
  if (const std::optional<int64_t> classes = classes_in_folder(data)) return {"classifier", *classes};
  throw InputError(
      {data.string()}, "this folder holds neither images with boxes nor a folder of images for each class",
      fmt::format("Give the unpacked folder with both the images and their labels: YOLO's .txt files, Pascal VOC's "
                  ".xml files or a COCO JSON. docs/data-sets.md has the layouts.\n  {}",
                  insist));
}

std::unique_ptr<DataSets> read_data_without_model(const Path& data, const DataWanted& wanted, const Audit& audit) {
  // These do not say which task they are for, or how many labels there should be.
  if (is_layout(data) || is_csv(data)) return nullptr;
  const DataFile file = read_data_file(data, 0, audit, wanted.lists());
  if (file.names.empty() || is_csv(file.train.value_or(""))) return nullptr;
  for (const TaskRow& row : task_table) {
    if (auto sets = row.task().read_data_alone(file, wanted, audit)) return sets;
  }
  return nullptr;
}

}  // namespace snugnet::tasks
