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

/// A kernel's workspace holds two of these at most.
Lines lines_in(const Frame& frame, int64_t channels, int which) {
  float* first = reinterpret_cast<float*>(frame.workspace) + channels * 2 * which;
  return {first, first + channels};
}

Bytes bytes_of_lines(const View& x) { return 4 * x.shape.channels * size_of(DataType::fp32); }

Lines forward_lines(const kernel::Terms& views, const Frame& frame, int64_t channels) {
  const Lines lines = lines_in(frame, channels, 0);
  const ChannelTerms terms = frame.at.terms(views);
  for (int64_t channel = 0; channel < channels; ++channel) lines.set(channel, terms.line(channel));
  return lines;
}

/// PartialSums, as [share][which of the two][channel].
class Partials {
 public:
  Partials(const kernel::PartialSums& sums, const Frame& frame, int64_t channels)
      : sums_(frame.at.of<double>(sums.memory)), shares_(sums.shares), channels_(channels) {}

  double* sums(int share, int which) const { return sums_ + (2 * share + which) * channels_; }
  void clear() const { std::fill_n(sums_, channels_ * 2 * shares_, 0); }
  double total(int which, int64_t channel) const {
    double sum = 0;
    for (int share = 0; share < shares_; ++share) sum += sums(share, which)[channel];
    return sum;
  }

 private:
  double* sums_;
  int shares_;
  int64_t channels_;
};

SNUGNET_VECTORISED void sum_moments(Share share, int64_t channels, Pixels<float> x, const float* origin,
                                    const Partials& partials) {
  double* sums = partials.sums(share.index, 0);
  double* squares = partials.sums(share.index, 1);
  for (int64_t pixel = share.begin; pixel < share.end; ++pixel) {
#pragma omp simd
    for (int64_t channel = 0; channel < channels; ++channel) {
      const float shifted = x[pixel][channel] - (origin != nullptr ? origin[channel] : 0);
      sums[channel] += shifted;
      squares[channel] += square(shifted);
    }
  }
}

template <class Curve>
SNUGNET_VECTORISED void activate_share(Curve curve, Share share, int64_t channels, Lines lines, Pixels<float> x,
                                       Pixels<float> residual, bool adds_first, Pixels<float> y) {
  for (int64_t pixel = share.begin; pixel < share.end; ++pixel) {
    if (adds_first) {
#pragma omp simd
      for (int64_t channel = 0; channel < channels; ++channel)
        y[pixel][channel] = curve.value_at(lines(channel, x[pixel][channel]) + residual[pixel][channel]);
      continue;
    }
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
SNUGNET_VECTORISED void sum_gradients(Curve curve, Share share, BackwardOperands in, const float* centres,
                                      const Partials& partials) {
  double* sums = partials.sums(share.index, 0);
  double* moments = partials.sums(share.index, 1);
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

BackwardOperands operands_of(const kernel::ActivationGradient& call, const Frame& frame) {
  return {call.x.shape.channels,    frame.pixels(call.x),
          frame.pixels(call.dy),    frame.pixels(call.more_dy ? call.more_dy : call.dy),
          call.more_dy ? 1.F : 0.F, forward_lines(call.terms, frame, call.x.shape.channels)};
}

}  // namespace

Bytes workspace_bytes(const kernel::Activate& call) { return bytes_of_lines(call.x); }
Bytes workspace_bytes(const kernel::GradientReduce& call) { return bytes_of_lines(call.x); }
Bytes workspace_bytes(const kernel::ActivateBackward& call) { return bytes_of_lines(call.x); }

void run(const kernel::BatchNormReduce& call, const Frame& frame) {
  const int64_t channels = call.x.shape.channels;
  const Partials partials(call.sums, frame, channels);
  partials.clear();
  const float* origin = frame.at.of<float>(call.origin);
  const auto sum = [&](Share share) { sum_moments(share, channels, frame.pixels(call.x), origin, partials); };
  for_each_share(call.x.pixels(), sum, call.sums.shares);
}

void run(const kernel::FoldSums& call, const Frame& frame) {
  const Partials tile(call.tile, frame, call.channels);
  const Partials whole(call.whole, frame, call.channels);
  for (const int which : {0, 1}) {
    for (int64_t channel = 0; channel < call.channels; ++channel)
      whole.sums(call.share, which)[channel] = tile.total(which, channel);
  }
}

void run(const kernel::BatchNormFinish& call, const Frame& frame) {
  const int64_t channels = call.mean.elements();
  const Partials partials(call.sums, frame, channels);
  const Statistics statistics = frame.at.statistics(call);
  for (int64_t channel = 0; channel < channels; ++channel) {
    statistics.finish(channel, call.origin ? frame.at.of<float>(call.origin)[channel] : 0, partials.total(0, channel),
                      partials.total(1, channel), call.sums.pixels);
  }
}

void run(const kernel::Activate& call, const Frame& frame) {
  const int64_t channels = call.x.shape.channels;
  const Lines lines = forward_lines(call.terms, frame, channels);
  with_activation(call.activation, [&](auto curve) {
    for_each_share(call.x.pixels(), [&](Share share) {
      activate_share(curve, share, channels, lines, frame.pixels(call.x), frame.pixels(call.residual), call.adds_first,
                     frame.pixels(call.y));
    });
  });
}

void run(const kernel::GradientReduce& call, const Frame& frame) {
  const BackwardOperands in = operands_of(call, frame);
  const ChannelTerms terms = frame.at.terms(call.terms);
  float* centres = lines_in(frame, in.channels, 1).gain;
  for (int64_t channel = 0; channel < in.channels; ++channel) centres[channel] = terms.centre(channel);
  const Partials partials(call.sums, frame, in.channels);
  partials.clear();
  with_activation(call.activation, [&](auto curve) {
    const auto sum = [&](Share share) { sum_gradients(curve, share, in, centres, partials); };
    for_each_share(call.x.pixels(), sum, call.sums.shares);
  });
}

void run(const kernel::GradientFinish& call, const Frame& frame) {
  const Partials partials(call.sums, frame, call.channels);
  const ChannelTerms terms = frame.at.terms(call.terms);
  const ChannelGradients totals = frame.at.gradients(call);
  auto* lines = frame.at.of<Line>(call.through_statistics);
  for (int64_t channel = 0; channel < call.channels; ++channel) {
    const Line line =
        totals.finish(channel, terms, partials.total(0, channel), partials.total(1, channel), call.sums.pixels);
    if (lines != nullptr) lines[channel] = line;
  }
}

void run(const kernel::ActivateBackward& call, const Frame& frame) {
  const BackwardOperands in = operands_of(call, frame);
  const Line* given = frame.at.of<Line>(call.through_statistics);
  const Lines through_statistics = lines_in(frame, in.channels, 1);
  for (int64_t channel = 0; channel < in.channels; ++channel)
    through_statistics.set(channel, given != nullptr ? given[channel] : Line{0, 0});
  with_activation(call.activation, [&](auto curve) {
    for_each_share(call.x.pixels(), [&](Share share) { write_gradients(curve, share, in, through_statistics); });
  });
}

}  // namespace snugnet::cpu
