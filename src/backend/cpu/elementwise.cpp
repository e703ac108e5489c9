#include <algorithm>
#include <cstring>

#include "backend/cpu/kernels.hpp"
#include "maths/dropout.hpp"
#include "maths/lattices.hpp"

namespace snugnet::cpu {

void run(const kernel::LoadImages& call, const Frame& frame) {
  const auto bytes = frame.at.pixels<uint8_t>(call.bytes);
  const auto y = frame.pixels(call.y);
#pragma omp parallel for
  for (int64_t pixel = 0; pixel < call.y.pixels(); ++pixel) {
    for (int64_t channel = 0; channel < y.pitch; ++channel) {
      y[pixel][channel] = channel < bytes.pitch ? static_cast<float>(bytes[pixel][channel]) / 255 : 0;
    }
  }
}

void run(const kernel::Clear& call, const Frame& frame) { std::memset(frame.at.of(call.y), 0, call.y.extent()); }

void run(const kernel::Copy& call, const Frame& frame) {
  std::memcpy(frame.at.of(call.to), frame.at.of(call.from), call.to.extent());
}

void run(const kernel::Sum& call, const Frame& frame) {
  const auto a = frame.pixels(call.a);
  const auto b = frame.pixels(call.b);
  const auto y = frame.pixels(call.y);
  const int64_t channels = call.y.shape.channels;
#pragma omp parallel for
  for (int64_t pixel = 0; pixel < call.y.pixels(); ++pixel) {
    if (b) {
#pragma omp simd
      for (int64_t channel = 0; channel < channels; ++channel)
        y[pixel][channel] = a[pixel][channel] + b[pixel][channel];
    } else {
      std::memmove(y[pixel], a[pixel], channels * sizeof(float));
    }
  }
}

void run(const kernel::Multiply& call, const Frame& frame) {
  const auto x = frame.pixels(call.input.x);
  const auto gate = frame.at.tensor<float>(call.gate);
  const auto addend = frame.pixels(call.addend);
  const auto y = frame.at.tensor<float>(call.y);
#pragma omp parallel for
  for (int64_t pixel = 0; pixel < call.y.pixels(); ++pixel) {
    const int64_t image = pixel / y.area();
    for (int channel = 0; channel < y.channels; ++channel) {
      const float product = x ? x[pixel][channel] * gate(gate.area() == 1 ? image : pixel, channel) : 0;
      y[pixel][channel] = product + (addend ? call.gain * addend[image][channel] : 0);
    }
  }
}

void run(const kernel::Overlay& call, const Frame& frame) {
  const auto base = frame.pixels(call.base);
  const auto x = frame.at.tensor<float>(call.x);
  const auto y = frame.at.tensor<float>(call.y);
#pragma omp parallel for
  for (int64_t pixel = 0; pixel < call.y.pixels(); ++pixel) {
    const int64_t partner = overlay_partner(y, pixel, x);
    for (int channel = 0; channel < y.channels; ++channel)
      y[pixel][channel] =
          (base ? base[pixel][channel] : 0) + (channel < x.channels && partner >= 0 ? x(partner, channel) : 0);
  }
}

void run(const kernel::Drop& call, const Frame& frame) {
  const auto x = frame.pixels(call.x);
  const auto y = frame.pixels(call.y);
  const StepScalars& scalars = *frame.at.of<StepScalars>(call.scalars);
  const int64_t channels = call.y.shape.channels;
  const int64_t area = call.y.shape.height * call.y.shape.width;
#pragma omp parallel for
  for (int64_t pixel = 0; pixel < call.y.pixels(); ++pixel) {
    const DropoutMask mask(scalars, call.layer, call.first_image + pixel / area, call.probability);
    for (int64_t channel = 0; channel < channels; ++channel) {
      y[pixel][channel] = x[pixel][channel] * mask.factor((call.first_pixel + pixel % area) * call.channels + channel);
    }
  }
}

}  // namespace snugnet::cpu
