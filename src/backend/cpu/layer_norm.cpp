#include <algorithm>
#include <cmath>

#include "backend/cpu/kernels.hpp"

namespace snugnet::cpu {
namespace {

/// Brings one pixel's channels to mean 0 and variance 1.
struct Standardiser {
  float mean = 0;
  float gain = 0;

  Standardiser(const float* x, int64_t channels, float epsilon) {
    double sum = 0;
    double squares = 0;
    for (int64_t channel = 0; channel < channels; ++channel) sum += x[channel];
    mean = static_cast<float>(sum / static_cast<double>(channels));
    for (int64_t channel = 0; channel < channels; ++channel) squares += square(x[channel] - mean);
    gain = static_cast<float>(1 / std::sqrt(squares / static_cast<double>(channels) + epsilon));
  }

  float operator()(float x) const { return (x - mean) * gain; }
};

}  // namespace

void run(const kernel::LayerNorm& call, const Frame& frame) {
  const auto x = frame.pixels(call.x);
  const auto y = frame.pixels(call.y);
  const float *scale = frame.at.of<float>(call.scale), *bias = frame.at.of<float>(call.bias);
  const int64_t channels = call.x.shape.channels;
#pragma omp parallel for
  for (int64_t pixel = 0; pixel < call.x.pixels(); ++pixel) {
    const Standardiser standard(x[pixel], channels, call.epsilon);
    for (int64_t channel = 0; channel < channels; ++channel)
      y[pixel][channel] = standard(x[pixel][channel]) * scale[channel] + bias[channel];
  }
}

void run(const kernel::LayerNormBackward& call, const Frame& frame) {
  const auto x = frame.pixels(call.x);
  const auto dy = frame.pixels(call.dy);
  const auto dx = frame.pixels(call.dx);
  const float* scale = frame.at.of<float>(call.scale);
  const int64_t channels = call.x.shape.channels;
  const auto run_share = [&](Share share) {
    float* dscale = frame.at.of<float>(call.dscale) + share.index * channels;
    float* dbias = frame.at.of<float>(call.dbias) + share.index * channels;
    std::fill_n(dscale, channels, 0);
    std::fill_n(dbias, channels, 0);
    for (int64_t pixel = share.begin; pixel < share.end; ++pixel) {
      const Standardiser standard(x[pixel], channels, call.epsilon);
      double sum = 0;
      double moment = 0;
      for (int64_t channel = 0; channel < channels; ++channel) {
        const float product = dy[pixel][channel] * standard(x[pixel][channel]);
        dscale[channel] += product;
        dbias[channel] += dy[pixel][channel];
        sum += dy[pixel][channel] * scale[channel];
        moment += product * scale[channel];
      }
      const Line through_statistics = {static_cast<float>(moment / static_cast<double>(channels)),
                                       static_cast<float>(sum / static_cast<double>(channels))};
      for (int64_t channel = 0; channel < channels; ++channel) {
        dx[pixel][channel] =
            standard.gain * (dy[pixel][channel] * scale[channel] - through_statistics(standard(x[pixel][channel])));
      }
    }
  };
  for_each_share(call.x.pixels(), run_share, call.shares());
}

}  // namespace snugnet::cpu
