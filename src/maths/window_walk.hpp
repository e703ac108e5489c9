#pragma once

#include <cstdint>

#include "maths/portable.hpp"

namespace snugnet {

/// A window's slide along one axis.
struct AxisSlide {
  int size = 1;
  int stride = 1;
  int padding = 0;  // before the first input
  int inputs = 0;
  int outputs = 0;

  SNUGNET_PORTABLE int origin(int output) const { return output * stride - padding; }

  // The inputs of an output.
  SNUGNET_PORTABLE int first_input(int output) const { return origin(output) > 0 ? origin(output) : 0; }
  SNUGNET_PORTABLE int end_input(int output) const {
    return origin(output) + size < inputs ? origin(output) + size : inputs;
  }

  // The outputs of an input.
  SNUGNET_PORTABLE int first_output(int input) const {
    return input + padding < size ? 0 : (input + padding - size) / stride + 1;
  }
  SNUGNET_PORTABLE int end_output(int input) const {
    return (input + padding) / stride < outputs ? (input + padding) / stride + 1 : outputs;
  }
};

/// Which pixels a sliding window ties together. Pixels count through images, rows and columns, and a position
/// counts through the window's rows and columns.
struct WindowWalk {
  AxisSlide down;
  AxisSlide across;

  /// How many inputs an output pixel has.
  SNUGNET_PORTABLE int input_count(int64_t output) const {
    const auto row = static_cast<int>(output / across.outputs % down.outputs);
    const auto column = static_cast<int>(output % across.outputs);
    return (down.end_input(row) - down.first_input(row)) * (across.end_input(column) - across.first_input(column));
  }

  /// Calls visit(input pixel, position) for each input of an output pixel, by rising position.
  template <class Visit>
  SNUGNET_PORTABLE void for_each_input(int64_t output, const Visit& visit) const {
    const int64_t line = output / across.outputs;
    const int64_t image = line / down.outputs;
    const auto row = static_cast<int>(line - image * down.outputs);
    const auto column = static_cast<int>(output - line * across.outputs);
    for (int y = down.first_input(row); y < down.end_input(row); ++y) {
      for (int x = across.first_input(column); x < across.end_input(column); ++x) {
        visit((image * down.inputs + y) * across.inputs + x,
              (y - down.origin(row)) * across.size + x - across.origin(column));
      }
    }
  }

  /// Calls visit(output pixel, position) for each window that holds an input pixel.
  template <class Visit>
  SNUGNET_PORTABLE void for_each_output(int64_t input, const Visit& visit) const {
    const int64_t line = input / across.inputs;
    const int64_t image = line / down.inputs;
    const auto y = static_cast<int>(line - image * down.inputs);
    const auto x = static_cast<int>(input - line * across.inputs);
    const int end_row = down.end_output(y);
    const int first_column = across.first_output(x);
    const int end_column = across.end_output(x);
    for (int row = down.first_output(y); row < end_row; ++row) {
      for (int column = first_column; column < end_column; ++column) {
        visit((image * down.outputs + row) * across.outputs + column,
              (y - down.origin(row)) * across.size + x - across.origin(column));
      }
    }
  }
};

}  // namespace snugnet
