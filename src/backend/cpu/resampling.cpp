// ReduceOp and upsampling, forward and backward.

#include <algorithm>
#include <array>
#include <utility>

#include "backend/cpu/kernels.hpp"
#include "base/vectorised.hpp"

namespace snugnet::cpu {
namespace {

template <class Position>
SNUGNET_VECTORISED void pool_share(Share share, const kernel::Pool& call, const Frame& frame) {
  constexpr int64_t tile = 256;  // of channels, so that the running winners fit on the stack
  const auto x = frame.pixels(call.x);
  const auto y = frame.pixels(call.y);
  const auto winners = frame.at.pixels<Position>(call.winners);
  std::array<int, tile> leading;
  for (int64_t pixel = share.begin; pixel < share.end; ++pixel) {
    for (int64_t first = 0; first < call.y.shape.channels; first += tile) {
      const int64_t channels = std::min(tile, call.y.shape.channels - first);
      float* largest = y[pixel] + first;
      bool started = false;
      call.walk.for_each_input(pixel, [&](int64_t input, int position) {
        const float* values = x[input] + first;
        if (!std::exchange(started, true)) {
          std::copy_n(values, channels, largest);
          std::fill_n(leading.begin(), channels, position);
          return;
        }
#pragma omp simd
        for (int64_t channel = 0; channel < channels; ++channel) {
          leading[channel] = values[channel] > largest[channel] ? position : leading[channel];
          largest[channel] = greater(largest[channel], values[channel]);
        }
      });
      if (winners) std::copy_n(leading.begin(), channels, winners[pixel] + first);
    }
  }
}

template <class Position>
SNUGNET_VECTORISED void unpool_share(Share share, const kernel::PoolBackward& call, const Frame& frame) {
  const auto dy = frame.pixels(call.dy);
  const auto dx = frame.pixels(call.dx);
  const auto winners = frame.at.pixels<Position>(call.winners);
  const int64_t channels = call.dx.shape.channels;
  for (int64_t pixel = share.begin; pixel < share.end; ++pixel) {
    float* total = dx[pixel];
    std::fill_n(total, channels, 0);
    call.walk.for_each_output(pixel, [&](int64_t output, int position) {
      const float* gradient = dy[output];
      const Position* winner = winners[output];
#pragma omp simd
      for (int64_t channel = 0; channel < channels; ++channel) {
        const float offered = gradient[channel];
        total[channel] += winner[channel] == position ? offered : 0;
      }
    });
  }
}

}  // namespace

void run(const kernel::Pool& call, const Frame& frame) {
  const auto pool = call.winners.type == DataType::uint16 ? pool_share<uint16_t> : pool_share<uint8_t>;
  for_each_share(call.y.pixels(), [&](Share share) { pool(share, call, frame); });
}

void run(const kernel::PoolBackward& call, const Frame& frame) {
  const auto unpool = call.winners.type == DataType::uint16 ? unpool_share<uint16_t> : unpool_share<uint8_t>;
  for_each_share(call.dx.pixels(), [&](Share share) { unpool(share, call, frame); });
}

void run(const kernel::Upsample& call, const Frame& frame) {
  const auto x = frame.pixels(call.x);
  const auto y = frame.pixels(call.y);
#pragma omp parallel for
  for (int64_t pixel = 0; pixel < call.x.pixels(); ++pixel) {
    call.walk.for_each_input(pixel, [&](int64_t copy, int) {
      std::transform(x[pixel], x[pixel] + call.x.shape.channels, y[copy],
                     [&](float value) { return call.gain * value; });
    });
  }
}

void run(const kernel::UpsampleBackward& call, const Frame& frame) {
  const auto dy = frame.pixels(call.dy);
  const auto dx = frame.pixels(call.dx);
  const int64_t channels = call.dx.shape.channels;
#pragma omp parallel for
  for (int64_t pixel = 0; pixel < call.dx.pixels(); ++pixel) {
    std::fill_n(dx[pixel], channels, 0);
    call.walk.for_each_input(pixel, [&](int64_t copy, int) {
      for (int64_t channel = 0; channel < channels; ++channel) dx[pixel][channel] += call.gain * dy[copy][channel];
    });
  }
}

void run(const kernel::SumPixels& call, const Frame& frame) {
  const auto a = frame.at.tensor<float>(call.a.x);
  const auto b = frame.pixels(call.b);
  const auto y = frame.pixels(call.y);
#pragma omp parallel for
  for (int64_t image = 0; image < call.y.images; ++image) {
    std::fill_n(y[image], a.channels, 0);
    for (int64_t pixel = image * a.area(); pixel < (image + 1) * a.area(); ++pixel) {
      for (int channel = 0; channel < a.channels; ++channel) {
        y[image][channel] += call.gain * a(pixel, channel) * (b ? b[pixel][channel] : 1);
      }
    }
  }
}

void run(const kernel::Resize& call, const Frame& frame) {
  const auto x = frame.pixels(call.x);
  const auto y = frame.pixels(call.y);
  const int64_t channels = call.y.shape.channels;
#pragma omp parallel for
  for (int64_t pixel = 0; pixel < call.y.pixels(); ++pixel) {
    std::fill_n(y[pixel], channels, 0);
    call.walk.for_each_source(pixel, [&](int64_t source, float weight) {
      for (int64_t channel = 0; channel < channels; ++channel) y[pixel][channel] += weight * x[source][channel];
    });
  }
}

}  // namespace snugnet::cpu
