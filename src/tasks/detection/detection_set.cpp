#include "tasks/detection/detection_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "data/splits.hpp"
#include "tasks/detection/label_files.hpp"

namespace snugnet {

DetectionSet::DetectionSet(Path source) : ImageFiles(std::move(source)) {
  misfit_words = {"turned labels", "the labels are for another orientation of",
                  "If they were drawn on the pictures as they are stored, pass --ignore-orientation; if as a viewer "
                  "shows them, leave it out. Else turn these pictures back."};
}

DetectionSet::DetectionSet(const Path& list, const DetectionSetRules& rules, const Audit& audit) : DetectionSet(list) {
  LabelReader rows(rules.classes);
  LabelFiles files(*this, rows, find_labels, rules.allow_missing_labels ? Unlabelled::background : Unlabelled::refused);
  read_image_list(list, rules.data_folder, audit, [&](std::span<const ListedImage> images) { files.add(images); });
  files.report(audit);
}

void DetectionSet::add_labelled(const Path& image, const ImageLabels& labels, uint64_t label_hash) {
  add(image);
  objects_.push_back(labels.objects);
  sizes_.push_back(labels.drawn_on);
  label_hashes_.push_back(label_hash);
  has_boxes_ = has_boxes_ || std::ranges::count(labels.objects, Annotation::Kind::crowd, &Annotation::kind) <
                                 std::ssize(labels.objects);
  states_sizes_ = states_sizes_ || labels.drawn_on.width > 0;
}

std::vector<Annotation> DetectionSet::annotations(int64_t index) const {
  std::vector<Annotation> objects = objects_.read(first_number(index));
  if (classes_.empty()) return objects;
  for (Annotation& object : objects) object.class_id = classes_[object.class_id];
  return objects;
}

std::vector<TargetBox> DetectionSet::targets(int64_t index) const {
  std::vector<TargetBox> boxes;
  for (const auto& [box, class_id, kind] : annotations(index)) {
    if (kind != Annotation::Kind::crowd) boxes.push_back({clipped(box, whole_image), class_id});
  }
  return boxes;
}

std::unique_ptr<DetectionSet> DetectionSet::side(bool held_out) const {
  auto own = std::make_unique<DetectionSet>(source());
  for (int64_t index = 0; index < size(); ++index) {
    if (const Path image = image_path(index); is_held_out(image) == held_out)
      own->add_labelled(image, {annotations(index), sizes_.read(first_number(index), 1).front()});
  }
  return own->has_boxes() ? std::move(own) : nullptr;
}

// Boxes are kept as fractions, so an image that was only scaled since still fits them.
std::optional<std::string> DetectionSet::misfit(int64_t index, Size size) const {
  if (!states_sizes_ || size.width == size.height) return std::nullopt;
  const Size stated = sizes_.read(first_number(index), 1).front();
  if (stated.width != size.height || stated.height != size.width) return std::nullopt;
  return fmt::format("{} is {} x {}, and its labels say {} x {}", image_path(index).string(), size.width, size.height,
                     stated.width, stated.height);
}

void check_labels_are_own(std::span<const DetectionSet* const> sets, const Audit& audit) {
  struct Use {
    const DetectionSet* set;
    int64_t index;
  };
  constexpr int64_t at_once = 1 << 14;
  int64_t images = 0;
  for (const DetectionSet* set : sets) images += set->size();
  // A share of the hashes in each pass, so that a million images take a few megabytes.
  const auto passes = static_cast<uint64_t>(std::min<int64_t>(divide_up(images, 1 << 16), 128));
  Tally shared;
  for (uint64_t pass = 0; pass < passes; ++pass) {
    std::unordered_map<uint64_t, Use> first_uses;
    const auto add = [&](uint64_t hash, const Use& use) {
      const auto [first, is_new] = first_uses.try_emplace(hash, use);
      if (is_new) return;
      const Path one = first->second.set->image_path(first->second.index);
      const Path other = use.set->image_path(use.index);
      if (std::error_code absent; one == other || equivalent(one, other, absent)) return;
      const std::optional<Path> file = find_labels(one);
      shared.add(use.index,
                 fmt::format("{} and {}{}", one.string(), other.string(), file ? " both have " + file->string() : ""));
    };
    for (const DetectionSet* set : sets) {
      for (int64_t index = 0; index < set->size();) {
        for (const uint64_t hash : set->label_hashes_.read(index, std::min(at_once, set->size() - index))) {
          if (hash != 0 && hash % passes == pass) add(hash, {set, index});
          ++index;
        }
      }
    }
  }
  if (shared.count() == 0) return;
  audit.refuse("shared labels", shared.count(),
               InputError({sets.front()->source().string()},
                          fmt::format("{} the label file of another:{}",
                                      counted(shared.count(), "image has", "images have"), shared.examples()),
                          "Give each a name and a label file of its own, or take it off the list."));
}

}  // namespace snugnet
