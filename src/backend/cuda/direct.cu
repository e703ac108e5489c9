// Direct convolution, with a thread for each result. It is slow, but takes any shape, and indexes with 64 bits.

#include "backend/cuda/launch.cuh"

namespace snugnet::cuda {
namespace {

struct Axis {
  int stride, padding, dilation;

  __device__ __forceinline__ int input(int output, int tap) const { return output * stride - padding + tap * dilation; }

  /// -1 if no window has this input at this tap.
  __device__ __forceinline__ int output(int input, int tap) const {
    const int distance = input + padding - tap * dilation;
    return distance >= 0 && distance % stride == 0 ? distance / stride : -1;
  }
};

template <class T>
struct Operands {
  Tensor<T> x, weights, y;  // the weights have their filters as images
  Axis down, across;
  int group_filters;

  __device__ __forceinline__ int first_channel(int filter) const { return filter / group_filters * weights.channels; }
  __device__ __forceinline__ Place input(const Place& output, int row, int column) const {
    return {output.image, down.input(output.row, row), across.input(output.column, column)};
  }
};

template <class T>
__global__ void convolve(int64_t count, const Operands<T> on) {
  for_each_index(count, [&](int64_t index) {
    const Place output = on.y.place(index / on.y.channels);
    const auto filter = static_cast<int>(index % on.y.channels);
    const int first = on.first_channel(filter);
    float sum = 0;
    for (int row = 0; row < on.weights.height; ++row) {
      for (int column = 0; column < on.weights.width; ++column) {
        const Place input = on.input(output, row, column);
        if (!on.x.holds(input)) continue;
        for (int channel = 0; channel < on.weights.channels; ++channel)
          sum += on.x(input, first + channel) * on.weights(Place{filter, row, column}, channel);
      }
    }
    on.y.data[index] = sum;
  });
}

template <class T>
__global__ void input_gradient(int64_t count, const Operands<T> on, bool accumulate) {
  for_each_index(count, [&](int64_t index) {
    const Place input = on.x.place(index / on.x.channels);
    const auto channel = static_cast<int>(index % on.x.channels);
    const int first = channel / on.weights.channels * on.group_filters;
    const int in_group = channel % on.weights.channels;
    float sum = accumulate ? static_cast<float>(on.x.data[index]) : 0;
    for (int row = 0; row < on.weights.height; ++row) {
      for (int column = 0; column < on.weights.width; ++column) {
        const Place output = {input.image, on.down.output(input.row, row), on.across.output(input.column, column)};
        if (!on.y.holds(output)) continue;
        for (int filter = first; filter < first + on.group_filters; ++filter)
          sum += on.y(output, filter) * on.weights(Place{filter, row, column}, in_group);
      }
    }
    on.x.data[index] = sum;
  });
}

/// Each of the `shares` sums every so-many-th line of the output, and leaves a whole gradient in `sums`.
template <class T, class Sum>
__global__ void weight_gradient(int64_t weights, int64_t shares, int64_t lines, const Operands<T> on, Sum* sums) {
  for_each_index(weights * shares, [&](int64_t index) {
    const Place tap = on.weights.place(index % weights / on.weights.channels);
    const auto filter = static_cast<int>(tap.image);
    const int channel = on.first_channel(filter) + static_cast<int>(index % on.weights.channels);
    float sum = 0;
    for (int64_t line = index / weights; line < lines; line += shares) {
      float of_line = 0;  // two levels keep the rounding small
      for (Place output = on.y.place(line * on.y.width); output.column < on.y.width; ++output.column) {
        const Place input = on.input(output, tap.row, tap.column);
        if (on.x.holds(input)) of_line += on.y(output, filter) * on.x(input, channel);
      }
      sum += of_line;
    }
    sums[index] = sum;
  });
}

int64_t lines_of(const kernel::Convolve& call) { return call.y.images * call.y.shape.height; }

/// Enough to fill the card, however few the weights are.
int64_t shares_of(const kernel::Convolve& call, int multiprocessors) {
  if (call.direction != kernel::Direction::weight_gradient) return 1;
  return std::clamp<int64_t>(int64_t{4096} * multiprocessors / call.weights.elements(), 1, lines_of(call));
}

template <class T>
void launch_as(const kernel::Convolve& call, const Frame& frame) {
  const auto axis = [](auto... lengths) { return Axis{static_cast<int>(lengths)...}; };
  const auto& [size, stride, padding, dilation] = call.window;
  const Operands<T> on = {frame.at.tensor<T>(call.x),
                          frame.at.tensor<T>(call.weights),
                          frame.at.tensor<T>(call.y),
                          axis(stride.height, padding.top, dilation.height),
                          axis(stride.width, padding.left, dilation.width),
                          static_cast<int>(call.y.shape.channels / call.groups)};
  const auto over = [&](int64_t count) { return tile_indices(count, frame.chip.multiprocessors); };
  if (call.direction == kernel::Direction::forward)
    return start(convolve<T>, over(call.y.elements()), frame, call.y.elements(), on);
  if (call.direction == kernel::Direction::input_gradient)
    return start(input_gradient<T>, over(call.x.elements()), frame, call.x.elements(), on, call.accumulate);

  const int64_t weights = call.weights.elements();
  const int64_t shares = shares_of(call, frame.chip.multiprocessors);
  if (shares == 1)
    return start(weight_gradient<T, T>, over(weights), frame, weights, shares, lines_of(call), on, on.weights.data);
  auto* partials = reinterpret_cast<float*>(frame.workspace);
  start(weight_gradient<T, float>, over(weights * shares), frame, weights, shares, lines_of(call), on, partials);
  add_weight_gradients(static_cast<int>(shares), partials, call.weights, frame);
}

}  // namespace

Bytes direct_workspace(const kernel::Convolve& call, int multiprocessors) {
  const int64_t shares = shares_of(call, multiprocessors);
  return shares > 1 ? shares * call.weights.elements() * sizeof(float) : 0;
}

void launch_direct(const kernel::Convolve& call, const Frame& frame) {
  with_element(call.x.type, [&]<class T>(T) { launch_as<T>(call, frame); });
}

}  // namespace snugnet::cuda
