#pragma once

// Operations on tensors that need not be a mini-batch of images, such as a weight or an attention map. They follow the
// conventions of graph/operations.hpp.

#include <string>
#include <string_view>
#include <vector>

#include "graph/shape.hpp"
#include "maths/function.hpp"

namespace snugnet {

/// All of a tensor's extent. The nodes that read it keep its `images` and its `fp32`, unless they have a form too.
struct Form {
  int64_t images = 1;
  Shape shape;
  bool fp32 = false;  // whatever the step's precision

  int64_t elements() const { return checked_product({images, values_in(shape)}); }
  bool operator==(const Form&) const = default;
};

/// A tensor that the caller gives.
struct Input {
  static constexpr std::string_view name = "input";

  Form form;
  bool wants_gradient = false;

  Shape output_shape(std::span<const Shape> /*inputs*/) const { return form.shape; }
  bool operator==(const Input&) const = default;
};

/// Values from [0, 1), drawn anew in each iteration.
struct Uniform {
  static constexpr std::string_view name = "uniform";

  Form form;

  Shape output_shape(std::span<const Shape> /*inputs*/) const { return form.shape; }
  bool operator==(const Uniform&) const = default;
};

/// Where each turn of a loop finds its value in a tensor that counts by image, row, column and channel. A step of 0
/// stays in place; but for those, no two turns meet.
struct Strides {
  int64_t offset = 0;
  std::vector<int64_t> steps;

  bool operator==(const Strides&) const = default;
};

/// Nested loops round y[...] = function(a[...], b[...]). Turns that write to one place add up, or else the largest wins
/// and no gradient passes.
struct Loop {
  Function function;
  std::vector<int64_t> lengths;
  std::vector<Strides> reads;
  Strides writes;
  bool takes_largest = false;

  bool is_differentiable() const { return function.is_differentiable() && !takes_largest; }
  bool operator==(const Loop&) const = default;
};

/// Any permutation, slice, padding, join, broadcast, reduction or matrix product. Each loop reads the next of the
/// node's inputs, and together they write all of the output. One that is partly overwritten must read constants.
struct Strided {
  static constexpr std::string_view name = "strided";

  Form form;
  std::vector<Loop> loops;

  Shape output_shape(std::span<const Shape> /*inputs*/) const { return form.shape; }
  bool operator==(const Strided&) const = default;
};

/// Gives a later node's parameter the values of its input, and that the parameter's gradient. A weight's filters are
/// the input's images; any other parameter is one pixel.
struct Supply {
  static constexpr std::string_view name = "supply";

  std::string parameter;

  Shape output_shape(std::span<const Shape> inputs) const { return only(inputs); }
  bool operator==(const Supply&) const = default;
};

}  // namespace snugnet
