#pragma once

#include "base/data_type.hpp"
#include "graph/shape.hpp"

namespace snugnet {

enum class Access : uint8_t { read, write, update };

/// An index into Step::buffers.
enum class BufferId : int32_t { none = -1 };

constexpr size_t index_of(BufferId buffer) { return static_cast<size_t>(buffer); }

/// A tensor inside a buffer: images, rows, columns, channels, the last fastest (NHWC). It may be a range of a wider
/// tensor's channels. A convolution's weight has its filters as images; a vector is a single pixel.
struct View {
  BufferId buffer = BufferId::none;  // none: an optional operand that is absent
  Bytes offset = 0;
  DataType type = DataType::fp32;
  int64_t images = 0;
  Shape shape;
  int64_t pitch = 0;  // elements from one pixel to the next

  explicit operator bool() const { return buffer != BufferId::none; }

  int64_t pixels() const { return images * shape.height * shape.width; }
  int64_t elements() const { return pixels() * shape.channels; }
  bool packed() const { return pitch == shape.channels; }

  /// From the first element to the end of the last.
  Bytes extent() const { return ((pixels() - 1) * pitch + shape.channels) * size_of(type); }

  View channels(int64_t first, int64_t count) const {
    return {buffer, offset + first * size_of(type), type, images, {count, shape.height, shape.width}, pitch};
  }

  View some_images(int64_t first, int64_t count) const {
    return {buffer, offset + first * shape.height * shape.width * pitch * size_of(type), type, count, shape, pitch};
  }

  /// Of a single image, unless they are all its rows.
  View some_rows(int64_t first, int64_t count) const {
    const Shape band = {shape.channels, count, shape.width};
    return {buffer, offset + first * shape.width * pitch * size_of(type), type, images, band, pitch};
  }

  View first_pixel() const { return {buffer, offset, type, 1, {shape.channels, 1, 1}, pitch}; }
  /// A range of a vector, as a packed vector of its own.
  View range(int64_t first, int64_t count) const { return channels(first, count).reshaped(1, {count, 1, 1}); }

  /// The first elements of a packed view, in another shape.
  View reshaped(int64_t new_images, const Shape& new_shape) const {
    return {buffer, offset, type, new_images, new_shape, new_shape.channels};
  }

  /// For views of one tensor, which differ only in their range of channels.
  bool overlaps(const View& other) const {
    const auto end = [](const View& view) { return view.offset + view.shape.channels * size_of(view.type); };
    return buffer == other.buffer && offset < end(other) && other.offset < end(*this);
  }

  bool operator==(const View&) const = default;
};

}  // namespace snugnet
