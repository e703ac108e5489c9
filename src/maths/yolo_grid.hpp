#pragma once

#include <cmath>

#include "maths/activation.hpp"
#include "maths/box.hpp"
#include "maths/pixels.hpp"
#include "maths/yolo_rules.hpp"

namespace snugnet {

/// The order of the values that a head predicts for one box.
enum BoxValue : uint8_t { value_x, value_y, value_width, value_height, value_object, value_first_class };

/// A place that predicts one box.
struct Slot {
  int64_t image;
  int row;
  int column;
  int mask_index;
};

/// A YOLO head at one input size, as plain data that a kernel can take by value.
struct YoloGrid {
  int rows = 0;
  int columns = 0;
  int classes = 0;
  int anchor_count = 0;
  int mask_count = 0;
  BoxCoding coding;
  Anchor anchors[max_anchors] = {};  // as fractions of the input
  uint8_t mask[max_anchors] = {};
  Margins band;  // only the rows between have slots

  /// As they are decoded.
  SNUGNET_PORTABLE int values_per_box() const { return value_first_class + classes; }
  SNUGNET_PORTABLE int channels_per_box() const { return channel(values_per_box()); }
  /// Where a value lies among its box's channels. In a Gaussian head its deviation, if it has one, comes next.
  SNUGNET_PORTABLE int channel(int value) const {
    return !coding.gaussian ? value : value < value_object ? 2 * value : value + value_object;
  }
  SNUGNET_PORTABLE int64_t slots_per_image() const { return int64_t{band.rows_of(rows)} * columns * mask_count; }

  /// Slots count through images, rows, columns and the mask, the last fastest.
  SNUGNET_PORTABLE Slot slot(int64_t index) const {
    const int64_t pixel = index / mask_count;
    const int height = band.rows_of(rows);
    return {pixel / columns / height, band.above + static_cast<int>(pixel / columns % height),
            static_cast<int>(pixel % columns), static_cast<int>(index % mask_count)};
  }

  /// Where a slot's values start in a tensor with `pitch` elements from pixel to pixel.
  SNUGNET_PORTABLE int64_t start(int64_t index, int64_t pitch) const {
    return index / mask_count * pitch + index % mask_count * channels_per_box();
  }

  SNUGNET_PORTABLE bool holds_centre(const Slot& at, const Box& box) const {
    const auto cell = [](float fraction, int cells) {
      return static_cast<int>(clamped(fraction * static_cast<float>(cells), 0, static_cast<float>(cells - 1)));
    };
    return cell(box.x, columns) == at.column && cell(box.y, rows) == at.row;
  }

  SNUGNET_PORTABLE float probability(float raw) const { return coding.squashed ? raw : logistic(raw); }

  /// A centre's place in its cell, from 0 to 1 and beyond by the centre scale.
  SNUGNET_PORTABLE float centre(float raw) const { return (probability(raw) - 0.5F) * coding.centre_scale + 0.5F; }

  /// A size in anchors, and its inverse.
  SNUGNET_PORTABLE float size(float raw) const { return coding.squashed ? 4 * square(raw) : expf(raw); }
  SNUGNET_PORTABLE float raw_size(float size) const { return coding.squashed ? sqrtf(size / 4) : logf(size); }

  template <class Element>
  SNUGNET_PORTABLE Box box(const Slot& at, const Element* values) const {
    const Anchor& anchor = anchors[mask[at.mask_index]];
    return {(static_cast<float>(at.column) + centre(values[channel(value_x)])) / static_cast<float>(columns),
            (static_cast<float>(at.row) + centre(values[channel(value_y)])) / static_cast<float>(rows),
            size(values[channel(value_width)]) * anchor.width, size(values[channel(value_height)]) * anchor.height};
  }

  /// One of a slot's values as a user reads it: a box's fraction of the image, or a probability.
  template <class Element>
  SNUGNET_PORTABLE float decoded(const Slot& at, const Element* values, int value) const {
    if (value == value_object && coding.gaussian) {
      float deviations = 0;
      for (int side = 0; side < value_object; ++side) deviations += logistic(values[channel(side) + 1]);
      return probability(values[channel(value)]) * (1 - deviations / 4);
    }
    if (value >= value_object) return probability(values[channel(value)]);
    const Box found = box(at, values);
    return value == value_x ? found.x : value == value_y ? found.y : value == value_width ? found.width : found.height;
  }
};

}  // namespace snugnet
