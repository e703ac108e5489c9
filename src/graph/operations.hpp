#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/heads.hpp"
#include "maths/activation.hpp"
#include "maths/lattices.hpp"
#include "maths/local_response.hpp"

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

/// Every output sees the whole input. Then batch norm or a bias, then an activation.
struct Connected {
  static constexpr std::string_view name = "connected";

  int64_t outputs = 1;
  bool batch_norm = false;
  Activation activation = Activation::linear;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Connected&) const = default;
};

/// Each channel at each position has a filter and a bias of its own. The input is padded to keep its size.
struct LocalFilter {
  static constexpr std::string_view name = "local filter";

  int64_t size = 1;
  Activation activation = Activation::linear;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const LocalFilter&) const = default;
};

struct BatchNorm {
  static constexpr std::string_view name = "batch norm";

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const BatchNorm&) const = default;
};

struct Nonlinearity {
  static constexpr std::string_view name = "activation";

  Activation activation = Activation::linear;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Nonlinearity&) const = default;
};

/// Damps each value by its neighbouring channels.
struct LocalResponse {
  static constexpr std::string_view name = "local response";

  ResponseRule rule;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const LocalResponse&) const = default;
};

/// Cells in the padding never win. Among equals the first wins, row by row.
struct MaxPool {
  static constexpr std::string_view name = "max pool";
  Window window;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const MaxPool&) const = default;
};

struct AveragePool {
  static constexpr std::string_view name = "average pool";

  Window window;
  bool counts_padding = false;  // as zeros

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const AveragePool&) const = default;
};

/// Each channel's mean over the whole image.
struct GlobalAverage {
  static constexpr std::string_view name = "global average";

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const GlobalAverage&) const = default;
};

/// Moves values from the rows and columns into the channels.
struct SpaceToDepth {
  static constexpr std::string_view name = "reorg";

  enum class Order : uint8_t {
    blocks,  // each square of stride x stride pixels becomes one pixel
    yolov2,  // the same shape, but shuffled as YOLOv2's weights expect
    flat,    // one pixel of all the values: by channel, row and column
  };

  Order order = Order::blocks;
  int64_t stride = 1;

  BlockLattice lattice(const Shape& input) const;
  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const SpaceToDepth&) const = default;
};

/// Cuts a part out of the network's input: anywhere in training, else from the middle.
struct Crop {
  static constexpr std::string_view name = "crop";

  Size size;
  bool flip = false;          // half of the time, in training
  bool signed_values = true;  // maps x to 2x - 1

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Crop&) const = default;
};

/// Cuts each input's channels into `parts` equal parts, and joins part number `part` of each.
struct Concat {
  static constexpr std::string_view name = "route";
  int64_t parts = 1;
  int64_t part = 0;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Concat&) const = default;
};

/// The sum of two or more inputs, then an activation. It has the first one's shape, and an Overlay fits the others.
struct Add {
  static constexpr std::string_view name = "shortcut";
  Activation activation = Activation::linear;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Add&) const = default;
};

/// The second input times the first, then an activation. The first has the same shape, or a single pixel.
struct Gate {
  static constexpr std::string_view name = "gate";

  Activation activation = Activation::linear;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Gate&) const = default;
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

using Operation = std::variant<Convolution, MaxPool, Concat, Add, Upsample, Dropout, YoloHead, Connected, LocalFilter,
                               BatchNorm, Nonlinearity, LocalResponse, AveragePool, GlobalAverage, SpaceToDepth, Crop,
                               Gate, RegionHead, ClassHead, JointHead>;

/// What a head is for. Nothing for any other operation.
std::optional<Task> task_of(const Operation& operation);

}  // namespace snugnet
