#include "tasks/detection/layouts/coco_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "data/folders.hpp"
#include "data/splits.hpp"
#include "tasks/detection/layouts/coco_file.hpp"
#include "tasks/detection/layouts/label_folders.hpp"
#include "tasks/detection/layouts/layout.hpp"

namespace snugnet {
namespace {

/// A folder that holds some of a file's first images.
struct ImageFolder {
  Path path;
  Path first_image;
  /// Splits may number their images alike, and masks go by their images' names, so their count is only the start.
  std::array<int64_t, 6> merit;
};

std::optional<ImageFolder> as_image_folder(const Path& folder, const CocoFile& coco, const Path& file,
                                           const Path& root) {
  constexpr size_t most_tried = 16;
  std::vector<Path> found;
  int64_t as_written = 0;
  for (const CocoFile::Image& image : std::span(coco.images).first(std::min(coco.images.size(), most_tried))) {
    const FoundFile own = find_file(image.file_name, {folder}, Base::own_folder);
    if (const std::optional<Path> path = own.path()) found.push_back(*path);
    as_written += own.path() && !own.moved ? 1 : 0;
  }
  if (found.empty()) return std::nullopt;
  const auto own_split = split_of(real_path(folder_of(file)) / file.filename(), real_path(root));
  const auto split = split_of(folder, root);
  const bool is_anothers = split && own_split && split != own_split;
  const bool is_with_file = lies_under(real_path(folder), real_path(folder_of(file)));
  const int64_t share = divide_up(std::ssize(found), is_anothers ? 2 : 1);  // a few may be missing from the right one
  const int64_t odd_names = std::ssize(telling_names(without_split_words(folder.lexically_relative(root))));
  return ImageFolder{folder,
                     real_path(found.front()),
                     {share, !is_anothers, is_with_file, split == own_split, as_written, -odd_names}};
}

Path image_folder(const CocoFile& coco, const Path& file, const Path& root) {
  constexpr int64_t most_depth = 3;
  std::vector<ImageFolder> folders;
  walk_folders(root, [&](const Path& folder) {
    if (auto own = as_image_folder(folder, coco, file, root)) folders.push_back(std::move(*own));
    const Path below = folder.lexically_relative(root);
    return std::distance(below.begin(), below.end()) < most_depth;
  });
  if (folders.empty()) return root;
  const ImageFolder& best = *std::ranges::max_element(folders, {}, &ImageFolder::merit);
  for (const ImageFolder& rival : folders) {
    if (rival.merit != best.merit || rival.first_image == best.first_image) continue;
    throw InputError({file.string()},
                     fmt::format("its images may be those in {} or in {}", best.path.string(), rival.path.string()),
                     "Name the right folder images, or put this file into it.");
  }
  return best.path;
}

/// Joins a file's three lists.
class CocoSetReader {
 public:
  CocoSetReader(const Path& file, ClassTable& classes, Orientation orientation, const Audit& audit)
      : file_(file), classes_(classes), orientation_(orientation), audit_(audit), coco_(read_coco_file(file, audit)) {
    // So that the same images train alike in every layout.
    std::ranges::stable_sort(coco_.images, {}, &CocoFile::Image::file_name);
    index_categories();
    index_objects();
  }

  std::unique_ptr<DetectionSet> read(const Path& root) {
    auto set = std::make_unique<DetectionSet>(file_);
    const Path folder = image_folder(coco_, file_, root);
    Workers workers(reading_threads());
    for (int64_t first = 0; first < std::ssize(coco_.images); first += reading_batch) {
      std::vector<FoundFile> found(std::min(reading_batch, std::ssize(coco_.images) - first));
      const auto find = [&](int64_t index) {
        found[index] = find_file(coco_.images[first + index].file_name, {folder}, Base::own_folder);
      };
      workers.for_each(std::ssize(found), find).get();
      for (int64_t index = 0; index < std::ssize(found); ++index) add(first + index, found[index], *set);
      audit_.progress("finding the images of " + file_.string(), first, std::ssize(coco_.images));
    }
    refuse_missing_images(file_, missing_, set->size(),
                          "Put them beside this file, or in a folder next to its own, under their `file_name`.",
                          audit_);
    boxes_.report(file_, audit_);
    // CVAT marks every mask as a crowd, to its users' surprise.
    if (const int64_t crowds = std::ranges::count(coco_.objects, true, &CocoFile::Object::is_crowd))
      audit_.note(located({file_.string()}, counted(crowds, "annotation has", "annotations have") +
                                                " `iscrowd`, and so no part in training"));
    if (!set->has_boxes() && set->size() > 0)
      throw InputError({file_.string()}, "there is no box in the whole set",
                       "Check that it is the file with the labels, and that not all are crowds.");
    return set;
  }

 private:
  InputError repeated(int line, std::string_view what) const {
    return {{file_.string(), line},
            fmt::format("{} has the id of another", what),
            "Give each an id of its own. Files that were joined must be numbered anew."};
  }

  void index_categories() {
    for (const CocoFile::Category& category : coco_.categories) {
      const auto [known, is_new] = categories_.try_emplace(category.id, &category);
      if (!is_new && known->second->name != category.name)
        throw repeated(category.line, "the category " + excerpt(category.name));
      if (!category.is_placeholder) classes_.number_of(category.name, category.id);
    }
    if (coco_.categories.size() == 1) classes_.number_of(coco_.categories.front().name);
  }

  /// Chains each image's objects, in the file's order.
  void index_objects() {
    std::unordered_map<CocoFile::ImageId, int64_t> places;
    for (const CocoFile::Image& image : coco_.images) {
      if (!places.try_emplace(image.id, std::ssize(places)).second)
        throw repeated(image.line, "the image " + excerpt(image.file_name));
    }
    first_object_.assign(coco_.images.size(), none);
    next_object_.resize(coco_.objects.size());
    Tally strays;
    for (int64_t index = std::ssize(coco_.objects) - 1; index >= 0; --index) {
      if (const auto place = places.find(coco_.objects[index].image); place != places.end()) {
        next_object_[index] = std::exchange(first_object_[place->second], index);
      } else {
        strays.add(index, describe(index));
      }
    }
    if (strays.count() == 0) return;
    audit_.warn(
        located({file_.string()}, fmt::format("left out {} whose `image_id` is not among `images` (first at {})",
                                              counted(strays.count(), "annotation", "annotations"), strays.first())));
  }

  std::string describe(int64_t object) const {
    return fmt::format("line {}, entry {} of `annotations`", coco_.objects[object].line, object + 1);
  }

  void add(int64_t index, const FoundFile& found, DetectionSet& set) {
    const CocoFile::Image& image = coco_.images[index];
    const Location where = {file_.string(), image.line};
    const std::optional<Path> path = found.path();
    if (!path) return missing_.add(index, located(where, excerpt(image.file_name) + found.doubt()));
    if (found.moved) {
      audit_.note_moved(where, image.file_name, *path);
      if (moved_.try_emplace(*path, image.file_name).first->second != image.file_name) {
        throw InputError(where,
                         fmt::format("{} and {} cannot both be {}", excerpt(moved_[*path]), excerpt(image.file_name),
                                     path->string()),
                         "Put the images in the folders that their names give.");
      }
    }
    const bool has_size = image.size.width > 0 && image.size.height > 0;
    set.add_labelled(*path, labels_of(index, has_size ? image.size : size_of_image(*path, orientation_)));
  }

  ImageLabels labels_of(int64_t image, Size size) {
    ImageLabels labels = {.drawn_on = size};
    for (int64_t index = first_object_[image]; index != none; index = next_object_[index]) {
      const CocoFile::Object& object = coco_.objects[index];
      const auto category = categories_.find(object.category);
      if (category == categories_.end()) {
        throw InputError({file_.string(), object.line},
                         fmt::format("entry {} of `annotations` has the `category_id` {}, which `categories` lacks",
                                     index + 1, object.category),
                         "Add the category, or correct the id.");
      }
      // As it is, since pycocotools scores against that.
      const std::optional<Box> box = boxes_.convert(object.edges, size, index, [&] { return describe(index); });
      if (!box) continue;
      labels.objects.push_back({*box, classes_.number_of(category->second->name, object.category),
                                object.is_crowd ? Annotation::Kind::crowd : Annotation::Kind::plain});
    }
    if (std::ssize(labels.objects) <= most_boxes_in_image) return labels;
    throw InputError({file_.string(), coco_.images[image].line},
                     fmt::format("{} has more boxes than the limit of {} for one image",
                                 excerpt(coco_.images[image].file_name), with_thousands(most_boxes_in_image)),
                     "Check the `image_id` of the annotations, or cut the image into tiles.");
  }

  static constexpr int64_t none = -1;

  const Path& file_;
  ClassTable& classes_;
  Orientation orientation_;
  const Audit& audit_;
  CocoFile coco_;
  std::unordered_map<int64_t, const CocoFile::Category*> categories_;
  std::vector<int64_t> first_object_, next_object_;
  std::unordered_map<std::string, std::string> moved_;  // the name that led to each such image
  PixelBoxes boxes_{
      "Give `bbox` as left, top, width and height in pixels, of an image of the size that `images` states."};
  Tally missing_;
};

}  // namespace

std::unique_ptr<DetectionSet> read_coco_set(const Path& file, const Path& root, ClassTable& classes,
                                            Orientation orientation, const Audit& audit) {
  return CocoSetReader(file, classes, orientation, audit).read(root);
}

}  // namespace snugnet
