#pragma once

// Pascal VOC: an XML file for each image, and lists of ids.

#include "data/image_list.hpp"
#include "tasks/detection/labels.hpp"
#include "tasks/detection/layouts/class_table.hpp"
#include "tasks/detection/layouts/pixel_boxes.hpp"

namespace snugnet {

class VocReader final : public LabelFormat {
 public:
  /// The table must outlive the reader.
  VocReader(ClassTable& classes, Orientation orientation) : classes_(classes), orientation_(orientation) {}

  std::string_view ending() const override { return ".xml"; }
  ImageLabels read(const Path& file, const Path& image, int64_t order) override;
  bool found_faults() const override { return faults_.count() > 0 || boxes_.fault("").has_value(); }
  void report(const Path& source, const Audit& audit) const override;

 private:
  ImageLabels parse(const Path& file, const Path& image, int64_t order);

  ClassTable& classes_;
  Orientation orientation_;
  PixelBoxes boxes_{"Give xmin, ymin, xmax and ymax in pixels, of an image of the <size> that the file states."};
  Tally faults_;
};

/// As read_image_list(), for a file of ImageSets whose images lie under `folder`.
void read_voc_ids(const Path& list, const Path& folder, const Audit& audit, const UseImages& use);

}  // namespace snugnet
