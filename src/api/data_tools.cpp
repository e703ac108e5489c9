// What can be learnt of a data set without a model.

#include <fmt/core.h>

#include "api/inputs.hpp"
#include "data/image_list.hpp"
#include "tasks/data_lists.hpp"
#include "tasks/detection/anchors.hpp"
#include "tasks/detection/layouts/layout_sets.hpp"

namespace snugnet {
namespace {

LayoutSets read_training_boxes(const AnchorRequest& request, const Audit& audit) {
  if (is_layout(request.data))
    return read_layout_sets(request.data, {true, false, request.allow_missing_labels}, audit);
  LayoutSets data = {read_data_file(request.data, 0, audit, {.train = true})};
  if (data.file.names.empty()) {
    throw InputError({request.data.string()}, "it does not say how many classes there are",
                     "Add a line `classes = N`.");
  }
  const DetectionSetRules rules = {std::ssize(data.file.names), request.data.parent_path(),
                                   request.allow_missing_labels};
  data.sets.training = std::make_unique<DetectionSet>(training_list_of(data.file), rules, audit);
  return data;
}

}  // namespace

AnchorResult find_anchors(const AnchorRequest& request, const Options& options) {
  if (request.count < 1 || request.count > max_anchors || request.width < 1 || request.height < 1) {
    throw InputError(fmt::format("anchors need a count from 1 to {}, and the model's width and height", max_anchors));
  }
  const auto [file, sets] = read_training_boxes(request, audit_for(options));
  const DetectionSet& set = *sets.training;
  AnchorResult result = {.images = set.size(), .boxes = std::vector<int64_t>(file.names.size())};
  std::vector<Anchor> sizes;
  for (int64_t index = 0; index < set.size(); ++index) {
    for (const auto& [box, class_id] : set.targets(index)) {
      sizes.push_back({box.width * static_cast<float>(request.width), box.height * static_cast<float>(request.height)});
      ++result.boxes[class_id];
    }
  }
  if (std::ssize(sizes) < request.count) {
    throw InputError({set.source().string()},
                     fmt::format("its {} boxes are too few for {} anchors", sizes.size(), request.count),
                     "Ask for fewer.");
  }
  const AnchorFit fit = fit_anchors(sizes, request.count, options.seed.value_or(0));
  for (const auto [width, height] : fit.anchors) result.anchors.push_back({width, height});
  result.average_iou = fit.mean_iou;
  return result;
}

ValidationList validation_list(const std::filesystem::path& data, const Options& options) {
  const Audit audit = audit_for(options);
  const DataFile file = read_data_file(data, 0, audit, {.valid = true});
  ValidationList list = {.names = file.names, .results = file.results, .format = file.eval};
  read_image_list(validation_list_of(file), data.parent_path(), audit, [&](std::span<const ListedImage> images) {
    for (const ListedImage& image : images) list.images.push_back(image.path);
  });
  return list;
}

}  // namespace snugnet
