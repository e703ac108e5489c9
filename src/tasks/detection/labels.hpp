#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "data/audit.hpp"
#include "data/tally.hpp"
#include "maths/box.hpp"

namespace snugnet {

inline constexpr int64_t most_boxes_in_image = 100000;

/// The image's label file: beside it, or in a `labels` folder.
std::optional<Path> find_labels(const Path& image);

/// That file; or if there is none, where it belongs.
Path place_for_labels(const Path& image);

/// By its name and its neighbours.
bool is_image_or_its_labels(const Path& file);

void write_labels(const Path& path, std::span<const TargetBox> targets);

/// The part of `box` within `bounds`, with a size of 0 or less if there is none. A box that fits keeps every bit.
Box clipped(const Box& box, const Box& bounds);

/// Reads the label files of one set, from many threads, and gathers what is wrong with them into one report.
class LabelReader {
 public:
  explicit LabelReader(int64_t classes) : classes_(classes) {}

  /// The file's usable boxes. `order` is its place in the set.
  std::vector<TargetBox> read(const Path& path, int64_t order);

  bool found_faults() const;

  /// Gives a fault for each kind, and warns, once, of boxes that were clipped or dropped.
  void report(const Path& list, const Audit& audit) const;

 private:
  enum Kind : uint8_t { unreadable, malformed, unknown_class, in_pixels, misplaced, kind_count };

  std::optional<TargetBox> read_line(std::string_view line, const Location& where, int64_t order);

  void count_conventions(const Box& written);
  /// The fault, if the boxes as a whole fit the image only when they are read in another way.
  std::optional<InputError> other_convention(const Path& list) const;

  int64_t classes_;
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
