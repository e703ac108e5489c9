#pragma once

#include <memory>
#include <vector>

#include "data/audit.hpp"
#include "data/image_set.hpp"
#include "tasks/detection/annotation.hpp"

namespace snugnet {

struct DetectionSetRules {
  int64_t classes = 0;
  Path data_folder;                   // the last place to look for a listed image
  bool allow_missing_labels = false;  // --allow-missing-labels: such images count as background
};

/// Images, and their boxes.
class DetectionSet final : public ImageFiles {
 public:
  explicit DetectionSet(Path source);
  /// Reads a .data file's list and every label file, and checks that every image exists. What is faulty is left out.
  DetectionSet(const Path& list, const DetectionSetRules& rules, const Audit& audit);

  /// `label_hash` tells its label file from others; it is 0 if there is none.
  void add_labelled(const Path& image, const ImageLabels& labels, uint64_t label_hash = 0);
  /// From now on, what was added as class i is read as classes[i].
  void renumber(std::vector<int32_t> classes) { classes_ = std::move(classes); }

  /// To score against.
  std::vector<Annotation> annotations(int64_t index) const;
  /// To train on.
  std::vector<TargetBox> targets(int64_t index) const;
  bool has_boxes() const { return has_boxes_; }

  /// The images on one side of is_held_out(), or null if they have no box.
  std::unique_ptr<DetectionSet> side(bool held_out) const;

  std::optional<std::string> misfit(int64_t index, Size size) const override;
  bool states_sizes() const { return states_sizes_; }

 private:
  friend void check_labels_are_own(std::span<const DetectionSet* const> sets, const Audit& audit);

  SpilledRows<Annotation> objects_;
  SpilledList<Size> sizes_;
  SpilledList<uint64_t> label_hashes_;
  std::vector<int32_t> classes_;
  bool has_boxes_ = false;
  bool states_sizes_ = false;
};

/// Reports different images that lead to one label file, such as a.jpg and a.png. No image may have been left out yet.
void check_labels_are_own(std::span<const DetectionSet* const> sets, const Audit& audit);

}  // namespace snugnet
