#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "data/audit.hpp"
#include "data/tally.hpp"
#include "tasks/detection/annotation.hpp"

namespace snugnet {

inline constexpr int64_t most_boxes_in_image = 100000;
inline constexpr Box whole_image = {0.5F, 0.5F, 1, 1};

/// The image's label file: beside it, or in a `labels` folder.
std::optional<Path> find_labels(const Path& image);

/// a/images/b/c.txt gives a/labels/b/c.txt.
std::optional<Path> in_parallel_tree(const Path& beside);

/// The label file; or if there is none, where it belongs.
Path place_for_labels(const Path& image);

/// By its name and its neighbours.
bool is_image_or_its_labels(const Path& file);

void write_labels(const Path& path, std::span<const TargetBox> targets);

/// The part of `box` within `bounds`, with a size of 0 or less if there is none. A box that fits keeps every bit.
Box clipped(const Box& box, const Box& bounds);

void warn_of_mended_boxes(const Path& source, const Tally& partly_outside, const Tally& without_area,
                          const Audit& audit);

/// Reads the label files of one set, from many threads, and gathers what is wrong with them into one report.
class LabelFormat {
 public:
  virtual ~LabelFormat() = default;

  virtual std::string_view ending() const = 0;
  /// The file's usable boxes. `order` is its place in the set.
  virtual ImageLabels read(const Path& file, const Path& image, int64_t order) = 0;

  virtual bool found_faults() const = 0;
  /// Gives a fault for each kind, and warns, once, of boxes that were clipped or dropped.
  virtual void report(const Path& source, const Audit& audit) const = 0;
};

/// What the tools that export YOLO labels add to Darknet's rules.
struct LabelDialect {
  bool is_export = false;       // a row may be a polygon, and it is the data that says which classes there are
  bool drops_repeats = false;   // of a whole row
  int64_t keypoint_values = 0;  // that follow each box
};

/// Darknet's text files, with a row for each box.
class LabelReader final : public LabelFormat {
 public:
  explicit LabelReader(int64_t classes, const LabelDialect& dialect = {}) : classes_(classes), dialect_(dialect) {}

  std::string_view ending() const override { return ".txt"; }
  ImageLabels read(const Path& file, const Path& image, int64_t order) override;
  bool found_faults() const override;
  void report(const Path& list, const Audit& audit) const override;

 private:
  enum Kind : uint8_t { unreadable, malformed, unknown_class, in_pixels, misplaced, kind_count };

  std::optional<Annotation> read_line(std::string_view line, const Location& where, int64_t order);

  void count_conventions(const Box& written);
  /// The fault, if the boxes as a whole fit the image only when they are read in another way.
  std::optional<InputError> other_convention(const Path& list) const;

  int64_t classes_;
  LabelDialect dialect_;
  std::array<Tally, kind_count> faults_;
  Tally clipped_;
  Tally without_area_;
  // Together these show ids that count from 1.
  std::atomic<bool> saw_class_zero_ = false;
  std::atomic<bool> saw_class_count_ = false;
  // How many boxes there are, and how many would be impossible with x and y as a corner, or as two corners.
  std::atomic<int64_t> boxes_ = 0, against_corner_ = 0, against_two_corners_ = 0;
  // How many lose much to clipping, and at which edges.
  std::atomic<int64_t> far_outside_ = 0, past_left_ = 0, past_top_ = 0;
};

}  // namespace snugnet
