#pragma once

#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/heads.hpp"
#include "graph/parameter.hpp"
#include "graph/tensor_operations.hpp"
#include "maths/activation.hpp"
#include "maths/lattices.hpp"
#include "maths/local_response.hpp"
#include "maths/resize.hpp"

namespace snugnet {

// Each operation is primitive, and carries its own constants: step/fusion.hpp decides which run as one. It states its
// shape rule, which throws an InputError without a location, and the parameters that it needs, if any.

struct Convolution {
  static constexpr std::string_view name = "convolution";

  int64_t filters = 1;
  Window window;
  int64_t groups = 1;
  bool bias = true;
  /// Makes it the transpose of a convolution, with so many more rows and columns at the end. Both are below the stride.
  std::optional<Size> transposed;
  bool allows_tf32 = true;

  Shape output_shape(std::span<const Shape> inputs) const;
  std::vector<Parameter> parameters(const Shape& input) const;
  bool operator==(const Convolution&) const = default;
};

/// Fully connected: every output sees the whole input, which counts by channel, row and column.
struct Linear {
  static constexpr std::string_view name = "linear";

  int64_t outputs = 1;
  bool bias = true;

  Shape output_shape(std::span<const Shape> inputs) const;
  std::vector<Parameter> parameters(const Shape& input) const;
  bool operator==(const Linear&) const = default;
};

/// Each channel at each position has a filter and a bias of its own. The input is padded to keep its size.
struct LocallyConnected {
  static constexpr std::string_view name = "locally connected";

  int64_t size = 1;

  Shape output_shape(std::span<const Shape> inputs) const;
  std::vector<Parameter> parameters(const Shape& input) const;
  bool operator==(const LocallyConnected&) const = default;
};

struct BatchNorm {
  static constexpr std::string_view name = "batch norm";

  float epsilon = 1e-5F;
  float momentum = 0.1F;  // how far a mini-batch moves the running statistics
  bool frozen = false;    // training uses the running statistics too, and leaves them as they are

  Shape output_shape(std::span<const Shape> inputs) const;
  std::vector<Parameter> parameters(const Shape& input) const;
  bool operator==(const BatchNorm&) const = default;
};

/// Brings each pixel's channels to mean 0 and variance 1, and then scales and shifts each.
struct LayerNorm {
  static constexpr std::string_view name = "layer norm";

  float epsilon = 1e-5F;

  /// A warp holds a pixel in its registers. Any other count takes several Strided nodes.
  static constexpr bool takes(int64_t channels) { return channels % 8 == 0 && channels <= 1024; }

  Shape output_shape(std::span<const Shape> inputs) const;
  std::vector<Parameter> parameters(const Shape& input) const;
  bool operator==(const LayerNorm&) const = default;
};

struct Nonlinearity {
  static constexpr std::string_view name = "activation";

  Activation activation = Activation::linear;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Nonlinearity&) const = default;
};

/// Each of a pixel's channels as its share of them all: of their exponentials, or else of their positive parts.
struct NormaliseChannels {
  static constexpr std::string_view name = "normalise channels";

  bool softmax = true;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const NormaliseChannels&) const = default;
};

/// Local response normalisation (LRN), across neighbouring channels.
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
  static constexpr std::string_view name = "space to depth";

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

/// Cuts the channels into `parts` equal parts, and takes `count` of them from number `first` on.
struct Slice {
  static constexpr std::string_view name = "slice";

  int64_t parts = 1;
  int64_t first = 0;
  int64_t count = 1;

  int64_t first_channel(const Shape& input) const { return input.channels / parts * first; }
  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Slice&) const = default;
};

/// Joins its inputs' channels.
struct Concat {
  static constexpr std::string_view name = "concat";

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Concat&) const = default;
};

/// The sum of two or more inputs of one shape.
struct Add {
  static constexpr std::string_view name = "add";

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Add&) const = default;
};

/// Brings its first input to the shape of its second, whose values it does not read. Pixels are paired by partner_of(),
/// spare channels are dropped, and what is missing is zero.
struct Subsample {
  static constexpr std::string_view name = "subsample";

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Subsample&) const = default;
};

/// The product of two inputs. The first has the second's shape, or is a single pixel.
struct Multiply {
  static constexpr std::string_view name = "multiply";

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Multiply&) const = default;
};

/// Repeats each pixel `factor` times in both directions, multiplied by `gain`.
struct Upsample {
  static constexpr std::string_view name = "upsample";

  int64_t factor = 2;
  float gain = 1;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Upsample&) const = default;
};

/// Interpolates, or pools adaptively, to a given size.
struct Resize {
  static constexpr std::string_view name = "resize";

  Size size;
  AxisResize::Method method = AxisResize::nearest;
  bool from_edges = false;
  float row_scale = 1;  // how many inputs lie between two outputs
  float column_scale = 1;

  ResizeWalk walk(const Shape& input, bool transposed) const;
  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Resize&) const = default;
};

/// In training, zeroes each value with this probability and scales the others to keep the mean.
struct Dropout {
  static constexpr std::string_view name = "dropout";

  float probability = 0;

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Dropout&) const = default;
};

/// Ends a branch without a loss: the caller takes its input, and in training gives that tensor's gradient.
struct Output {
  static constexpr std::string_view name = "output";

  Shape output_shape(std::span<const Shape> inputs) const;
  bool operator==(const Output&) const = default;
};

using Operation = std::variant<Convolution, Linear, LocallyConnected, BatchNorm, Nonlinearity, NormaliseChannels,
                               LocalResponse, MaxPool, AveragePool, GlobalAverage, SpaceToDepth, Crop, Slice, Concat,
                               Add, Subsample, Multiply, Upsample, Dropout, LayerNorm, Resize, Input, Uniform, Strided,
                               Supply, Output, YoloHead, RegionHead, AnchorFreeHead, ClassHead, JointHead>;

template <class... Kinds>
bool is_one_of(const Operation& operation) {
  return (std::holds_alternative<Kinds>(operation) || ...);
}

std::string_view name_of(const Operation& operation);

/// Each with its name within the node, such as "weight", its kind and its shape.
std::vector<Parameter> parameters_for(const Operation& operation, const Shape& input);

/// What a head's loss compares with. Nothing for any other operation.
std::optional<Targets> targets_of(const Operation& operation);

/// Nothing for an operation whose output has the images and the precision of its inputs.
std::optional<Form> form_of(const Operation& operation);

inline bool is_head(const Operation& operation) { return targets_of(operation).has_value(); }

/// No node may read such a one.
inline bool ends_branch(const Operation& operation) {
  return is_head(operation) || is_one_of<Output, Supply>(operation);
}

}  // namespace snugnet
