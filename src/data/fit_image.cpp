#include "data/fit_image.hpp"

#include <algorithm>

#include "data/rectangle.hpp"
#include "data/resample.hpp"

namespace snugnet {
namespace {

constexpr float mid_grey = full_intensity / 2;

Size largest_of_same_aspect(Size image, Size room) {
  if (room.width * image.height < room.height * image.width) {
    return {std::max<int64_t>(1, image.height * room.width / image.width), room.width};
  }
  return {room.height, std::max<int64_t>(1, image.width * room.height / image.height)};
}

/// Spreads `from` rows or columns over the middle `to` of `room`.
std::vector<Tap> centred_taps(int64_t from, int64_t to, int64_t room) {
  std::vector<Tap> taps(room);
  for (int64_t i = 0; i < to; ++i) {
    const double position = static_cast<double>(i * (from - 1)) / static_cast<double>(std::max<int64_t>(1, to - 1));
    taps[(room - to) / 2 + i] = Tap::at(position, from);
  }
  return taps;
}

}  // namespace

Box fit_image(const Image& image, Size size, bool letterbox, std::span<uint8_t> pixels) {
  const Size fitted = letterbox ? largest_of_same_aspect(image.shape.size(), size) : size;
  const std::vector<Tap> rows = centred_taps(image.shape.height, fitted.height, size.height);
  const std::vector<Tap> columns = centred_taps(image.shape.width, fitted.width, size.width);
  resample(image, {rows, columns, {mid_grey, mid_grey, mid_grey}}, pixels, size.width * image.shape.channels);

  const Rectangle place = {(size.height - fitted.height) / 2, (size.width - fitted.width) / 2, fitted.height,
                           fitted.width};
  return place.as_box(size);
}

Box to_original(const Box& box, const Box& placement) {
  return {(box.x - placement.left()) / placement.width, (box.y - placement.top()) / placement.height,
          box.width / placement.width, box.height / placement.height};
}

}  // namespace snugnet
