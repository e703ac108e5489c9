#include "image/fit_image.hpp"

#include <algorithm>
#include <utility>

#include "image/rectangle.hpp"

namespace snugnet {
namespace {

Size largest_of_same_aspect(Size image, Size room) {
  if (room.width * image.height < room.height * image.width) {
    return {std::max<int64_t>(1, image.height * room.width / image.width), room.width};
  }
  return {room.height, std::max<int64_t>(1, image.width * room.height / image.height)};
}

/// Spreads `from` rows or columns over `to`, which are centred on `room` and may overflow it.
std::vector<Tap> centred_taps(int64_t from, int64_t to, int64_t room, bool aligns_corners) {
  std::vector<Tap> taps(room);
  const int64_t first = (room - to) / 2;
  for (int64_t i = std::max<int64_t>(0, -first); i < std::min(to, room - first); ++i) {
    const auto [across, within] = aligns_corners ? std::pair(i * (from - 1), std::max<int64_t>(1, to - 1))
                                                 : std::pair((2 * i + 1) * from - to, 2 * to);
    const double position =
        std::clamp(static_cast<double>(across) / static_cast<double>(within), 0.0, static_cast<double>(from - 1));
    taps[first + i] = Tap::at(position, from);
  }
  return taps;
}

}  // namespace

Box fit_image(const ImageView& image, Size size, bool letterbox, std::span<uint8_t> pixels, bool aligns_corners) {
  const Size fitted = letterbox ? largest_of_same_aspect(image.shape.size(), size) : size;
  const std::vector<Tap> rows = centred_taps(image.shape.height, fitted.height, size.height, aligns_corners);
  const std::vector<Tap> columns = centred_taps(image.shape.width, fitted.width, size.width, aligns_corners);
  resample(image, {rows, columns, mid_grey}, pixels, size.width * image.shape.channels);

  const Rectangle place = {(size.height - fitted.height) / 2, (size.width - fitted.width) / 2, fitted.height,
                           fitted.width};
  return place.as_box(size);
}

void fill_with_image(const ImageView& image, Size size, int64_t margin, std::span<uint8_t> pixels,
                     bool aligns_corners) {
  const auto [channels, height, width] = image.shape;
  const Size room = {size.height + margin, size.width + margin};
  const Size scaled = room.width * height > room.height * width ? Size{height * room.width / width, room.width}
                                                                : Size{room.height, width * room.height / height};
  const std::vector<Tap> rows = centred_taps(height, scaled.height, size.height, aligns_corners);
  const std::vector<Tap> columns = centred_taps(width, scaled.width, size.width, aligns_corners);
  resample(image, {rows, columns}, pixels, size.width * channels);
}

Box to_original(const Box& box, const Box& placement) {
  return {(box.x - placement.left()) / placement.width, (box.y - placement.top()) / placement.height,
          box.width / placement.width, box.height / placement.height};
}

}  // namespace snugnet
