#pragma once

#include <atomic>
#include <functional>

#include "data/audit.hpp"
#include "data/tally.hpp"
#include "image/image.hpp"
#include "maths/box.hpp"

namespace snugnet {

/// In pixels from the image's top left corner.
struct Edges {
  double left = 0, top = 0, right = 0, bottom = 0;
};

/// Turns the boxes of one set into fractions of their images, from many threads, and judges them as a whole.
class PixelBoxes {
 public:
  /// `convention` says how the format gives a box, as the mend for boxes that do not follow it.
  explicit PixelBoxes(std::string_view convention) : convention_(convention) {}

  /// Not clipped. Nothing if it has no area within the image. `where` is asked only for a message.
  std::optional<Box> convert(const Edges& box, Size image, int64_t order, const std::function<std::string()>& where);

  /// If the boxes cannot be meant as they were read.
  std::optional<InputError> fault(const Path& source) const;
  void report(const Path& source, const Audit& audit) const;

 private:
  std::string_view convention_;
  std::atomic<int64_t> boxes_ = 0, within_a_pixel_ = 0;
  Tally clipped_, far_outside_, without_area_;
};

/// For a format that should state it, and does not. Throws InputError.
inline Size size_of_image(const Path& image, Orientation orientation) {
  return read_image(image, 1, orientation).shape.size();
}

}  // namespace snugnet
