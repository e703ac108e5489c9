#pragma once

#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/shape.hpp"
#include "maths/activation.hpp"
#include "maths/yolo_grid.hpp"

namespace snugnet {

// Each operation states its parameters and its shape rule. output_shape throws an InputError without a location.

/// A convolution, then batch norm or a bias, then an activation.
struct Convolution {
  static constexpr std::string_view name = "convolution";
  int64_t filters = 1;
  Window window;
  int64_t groups = 1;
  bool batch_norm = false;
  Activation activation = Activation::linear;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Convolution&) const = default;
};

/// Cells in the padding never win. Among equals the first wins, row by row.
struct MaxPool {
  static constexpr std::string_view name = "max pool";
  Window window;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const MaxPool&) const = default;
};

/// Cuts each input's channels into `parts` equal parts, and joins part number `part` of each.
struct Concat {
  static constexpr std::string_view name = "route";
  int64_t parts = 1;
  int64_t part = 0;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Concat&) const = default;
};

/// The sum of two or more inputs of one shape, then an activation.
struct Add {
  static constexpr std::string_view name = "shortcut";
  Activation activation = Activation::linear;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Add&) const = default;
};

/// Repeats each pixel `factor` times in both directions, multiplied by `gain`.
struct Upsample {
  static constexpr std::string_view name = "upsample";
  int64_t factor = 2;
  float gain = 1;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Upsample&) const = default;
};

/// In training, zeroes each value with this probability and scales the others to keep the mean.
struct Dropout {
  static constexpr std::string_view name = "dropout";
  float probability = 0;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Dropout&) const = default;
};

/// Reads its input as boxes: for each anchor of the mask x, y, width, height, objectness and the classes.
/// It ends a branch: no layer may read it.
struct YoloHead {
  static constexpr std::string_view name = "yolo";
  int64_t classes = 1;
  std::vector<Anchor> anchors;  // of all heads, since a truth goes to the best of them all
  std::vector<int> mask;        // the anchors that this head predicts
  BoxCoding coding;
  YoloLossRules loss;

  int64_t values_per_box() const { return value_first_class + classes; }
  YoloGrid grid(Size cells, Size input) const;
  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const YoloHead&) const = default;
};

using Operation = std::variant<Convolution, MaxPool, Concat, Add, Upsample, Dropout, YoloHead>;

}  // namespace snugnet
