// Batch norm, bias and activation, forward and backward.

#include <algorithm>

#include "backend/cpu/kernels.hpp"
#include "base/vectorised.hpp"

namespace snugnet::cpu {
namespace {

/// A Line for each channel, as two arrays so that loops over channels vectorise.
struct Lines {
  float* gain;
  float* offset;

  void set(int64_t channel, const Line& line) const {
    gain[channel] = line.gain;
    offset[channel] = line.offset;
  }
  float operator()(int64_t channel, float x) const { return gain[channel] * x + offset[channel]; }
};

/// How these kernels divide their workspace.
class Workspace {
 public:
  static Bytes bytes(int64_t channels) { return channels * (5 * sizeof(float) + sizeof(double) * 2 * shares); }

  Workspace(std::byte* memory, int64_t channels)
      : sums_(reinterpret_cast<double*>(memory)),
        floats_(reinterpret_cast<float*>(sums_ + channels * 2 * shares)),
        channels_(channels) {}

  Lines forward() const { return {floats_, floats_ + channels_}; }
  Lines backward() const { return {floats_ + 2 * channels_, floats_ + 3 * channels_}; }
  float* centres() const { return floats_ + 4 * channels_; }

  /// Each share has two sums for each channel: `which` is 0 or 1.
  double* sums(int share, int which) const { return sums_ + (2 * share + which) * channels_; }
  void clear_sums() const { std::fill_n(sums_, channels_ * 2 * shares, 0); }
  double total(int which, int64_t channel) const {
    double sum = 0;
    for (int share = 0; share < shares; ++share) sum += sums(share, which)[channel];
    return sum;
  }

 private:
  double* sums_;
  float* floats_;
  int64_t channels_;
};

SNUGNET_VECTORISED void sum_moments(Share share, int64_t channels, Pixels<float> x, const Workspace& workspace) {
  double* sums = workspace.sums(share.index, 0);
  double* squares = workspace.sums(share.index, 1);
  for (int64_t pixel = share.begin; pixel < share.end; ++pixel) {
#pragma omp simd
    for (int64_t channel = 0; channel < channels; ++channel) {
      const float shifted = x[pixel][channel] - x[0][channel];
      sums[channel] += shifted;
      squares[channel] += square(shifted);
    }
  }
}

template <class Curve>
SNUGNET_VECTORISED void activate_share(Curve curve, Share share, int64_t channels, Lines lines, Pixels<float> x,
                                       Pixels<float> residual, Pixels<float> y) {
  for (int64_t pixel = share.begin; pixel < share.end; ++pixel) {
#pragma omp simd
    for (int64_t channel = 0; channel < channels; ++channel) {
      y[pixel][channel] = curve.value_at(lines(channel, x[pixel][channel]));
    }
    if (!residual) continue;
#pragma omp simd
    for (int64_t channel = 0; channel < channels; ++channel) y[pixel][channel] += residual[pixel][channel];
  }
}

struct BackwardOperands {
  int64_t channels;
  Pixels<float> x, dy, more_dy;
  float more_weight;  // 0 where there is no second gradient, and more_dy repeats dy
  Lines forward;

  /// The gradient before the activation.
  template <class Curve>
  SNUGNET_PORTABLE float gradient(Curve curve, int64_t pixel, int64_t channel) const {
    return (dy[pixel][channel] + more_weight * more_dy[pixel][channel]) *
           curve.slope_at(forward(channel, x[pixel][channel]));
  }
};

template <class Curve>
SNUGNET_VECTORISED void sum_gradients(Curve curve, Share share, BackwardOperands in, const Workspace& workspace) {
  double* sums = workspace.sums(share.index, 0);
  double* moments = workspace.sums(share.index, 1);
  const float* centres = workspace.centres();
  for (int64_t pixel = share.begin; pixel < share.end; ++pixel) {
#pragma omp simd
    for (int64_t channel = 0; channel < in.channels; ++channel) {
      const float gradient = in.gradient(curve, pixel, channel);
      sums[channel] += gradient;
      moments[channel] += gradient * (in.x[pixel][channel] - centres[channel]);
    }
  }
}

template <class Curve>
SNUGNET_VECTORISED void write_gradients(Curve curve, Share share, BackwardOperands in, Lines through_statistics) {
  for (int64_t pixel = share.begin; pixel < share.end; ++pixel) {
#pragma omp simd
    for (int64_t channel = 0; channel < in.channels; ++channel) {
      in.x[pixel][channel] = in.forward.gain[channel] * in.gradient(curve, pixel, channel) +
                             through_statistics(channel, in.x[pixel][channel]);
    }
  }
}

}  // namespace

Bytes workspace_bytes(const kernel::BatchStatistics& call) { return Workspace::bytes(call.x.shape.channels); }
Bytes workspace_bytes(const kernel::Activate& call) { return Workspace::bytes(call.x.shape.channels); }
Bytes workspace_bytes(const kernel::ActivateBackward& call) { return Workspace::bytes(call.x.shape.channels); }

void run(const kernel::BatchStatistics& call, const Frame& frame) {
  const int64_t channels = call.x.shape.channels;
  const Workspace workspace(frame.workspace, channels);
  const Pixels<float> x = frame.pixels(call.x);
  workspace.clear_sums();
  for_each_share(call.x.pixels(), [&](Share share) { sum_moments(share, channels, x, workspace); });
  const Statistics statistics = frame.at.statistics(call);
  for (int64_t channel = 0; channel < channels; ++channel) {
    statistics.finish(channel, x[0][channel], workspace.total(0, channel), workspace.total(1, channel),
                      call.x.pixels());
  }
}

void run(const kernel::Activate& call, const Frame& frame) {
  const int64_t channels = call.x.shape.channels;
  const Lines lines = Workspace(frame.workspace, channels).forward();
  const ChannelTerms terms = frame.at.terms(call.terms);
  for (int64_t channel = 0; channel < channels; ++channel) lines.set(channel, terms.line(channel));
  with_activation(call.activation, [&](auto curve) {
    for_each_share(call.x.pixels(), [&](Share share) {
      activate_share(curve, share, channels, lines, frame.pixels(call.x), frame.pixels(call.residual),
                     frame.pixels(call.y));
    });
  });
}

void run(const kernel::ActivateBackward& call, const Frame& frame) {
  const int64_t channels = call.x.shape.channels;
  const int64_t pixels = call.x.pixels();
  const Workspace workspace(frame.workspace, channels);
  const ChannelTerms terms = frame.at.terms(call.terms);
  const ChannelGradients totals = {frame.at.of<float>(call.dbias), frame.at.of<float>(call.dscale)};
  const BackwardOperands operands = {channels,
                                     frame.pixels(call.x),
                                     frame.pixels(call.dy),
                                     frame.pixels(call.more_dy ? call.more_dy : call.dy),
                                     call.more_dy ? 1.F : 0.F,
                                     workspace.forward()};
  for (int64_t channel = 0; channel < channels; ++channel) {
    operands.forward.set(channel, terms.line(channel));
    workspace.centres()[channel] = terms.centre(channel);
  }
  workspace.clear_sums();
  with_activation(call.activation, [&](auto curve) {
    for_each_share(pixels, [&](Share share) { sum_gradients(curve, share, operands, workspace); });
    for (int64_t channel = 0; channel < channels; ++channel) {
      const Line line = totals.finish(channel, terms, workspace.total(0, channel), workspace.total(1, channel), pixels);
      workspace.backward().set(channel, line);
    }
    for_each_share(pixels, [&](Share share) { write_gradients(curve, share, operands, workspace.backward()); });
  });
}

}  // namespace snugnet::cpu
