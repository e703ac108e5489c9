#pragma once

#include <cmath>
#include <cstdint>

#include "maths/pixels.hpp"

namespace snugnet {

/// How a resize mixes the inputs along one axis. Output o lies at scale * o, counted from the first pixels' centres, or
/// under `from_edges` from their edges. The float arithmetic is PyTorch's, so that `nearest` picks the same pixels.
struct AxisResize {
  enum Method : uint8_t { nearest, linear, cubic, area };  // `area` is an adaptive average pool

  Method method = nearest;
  bool from_edges = false;
  float scale = 1;
  int inputs = 0;
  int outputs = 0;

  struct Range {
    int first, last;
  };

  SNUGNET_PORTABLE Range inputs_of(int output) const {
    if (method == area) {
      return {static_cast<int>(int64_t{output} * inputs / outputs),
              static_cast<int>((int64_t{output + 1} * inputs - 1) / outputs)};
    }
    const auto below = static_cast<int>(floorf(position(output)));
    return {inside(below - (method == cubic ? 1 : 0)), inside(below + method)};
  }

  SNUGNET_PORTABLE Range outputs_of(int input) const {
    // Both ends of inputs_of() rise with the output, so a guess can be walked to the true range.
    const float guess = scale > 0 ? static_cast<float>(input) / scale : 0;
    int first = static_cast<int>(lesser(guess, static_cast<float>(outputs - 1)));
    while (first > 0 && inputs_of(first - 1).last >= input) --first;
    while (first < outputs && inputs_of(first).last < input) ++first;
    int end = first;
    while (end < outputs && inputs_of(end).first <= input) ++end;
    return {first, end - 1};
  }

  /// Of an input that is among the output's.
  SNUGNET_PORTABLE float weight(int output, int input) const {
    if (method == nearest || method == area) {
      const Range range = inputs_of(output);
      return 1 / static_cast<float>(range.last - range.first + 1);
    }
    const float at = position(output);
    const auto below = static_cast<int>(floorf(at));
    float sum = 0;  // taps beyond the border fall on it
    for (int tap = below + 1 - method; tap <= below + method; ++tap)
      sum += inside(tap) == input ? filter(fabsf(at - static_cast<float>(tap))) : 0;
    return sum;
  }

 private:
  static_assert(nearest == 0 && linear == 1 && cubic == 2, "a method's number is how far its filter reaches");

  SNUGNET_PORTABLE int inside(int input) const { return input < 0 ? 0 : input < inputs ? input : inputs - 1; }

  SNUGNET_PORTABLE float position(int output) const {
    const float half = from_edges ? 0.5F : 0;
    return scale * (static_cast<float>(output) + half) - (method == nearest ? 0 : half);
  }

  /// A triangle, or Keys' cubic with a = -0.75.
  SNUGNET_PORTABLE float filter(float distance) const {
    if (method == linear) return 1 - distance;
    return distance <= 1 ? (1.25F * distance - 2.25F) * distance * distance + 1
                         : -0.75F * (((distance - 5) * distance + 8) * distance - 4);
  }
};

/// A resize, or its transpose, which is its backward pass.
struct ResizeWalk {
  AxisResize down, across;
  bool transposed = false;
  Margins read_band, written_band;

  /// Calls visit(pixel, weight) for each pixel that is read for the one written.
  template <class Visit>
  SNUGNET_PORTABLE void for_each_source(int64_t written, const Visit& visit) const {
    const int height = read_band.rows_of(transposed ? down.outputs : down.inputs);
    const int width = transposed ? across.outputs : across.inputs;
    const Tensor<float> grid = {{},
                                1,
                                written_band.rows_of(transposed ? down.inputs : down.outputs),
                                transposed ? across.inputs : across.outputs};
    const auto [image, row_in_band, column] = grid.place(written);
    const int row = written_band.above + row_in_band;
    const AxisResize::Range rows = transposed ? down.outputs_of(row) : down.inputs_of(row);
    const AxisResize::Range columns = transposed ? across.outputs_of(column) : across.inputs_of(column);
    for (int y = rows.first; y <= rows.last; ++y) {
      const float of_row = transposed ? down.weight(y, row) : down.weight(row, y);
      for (int x = columns.first; x <= columns.last; ++x) {
        visit((image * height + y - read_band.above) * width + x,
              of_row * (transposed ? across.weight(x, column) : across.weight(column, x)));
      }
    }
  }
};

}  // namespace snugnet
