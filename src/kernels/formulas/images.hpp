#pragma once

#include "kernels/formulas/formula.hpp"
#include "maths/colour.hpp"
#include "maths/random.hpp"

namespace snugnet {

template <class Element>
struct Formula<kernel::ImageMoments, Element> {
  Tensor<uint8_t> bytes;
  Pixels<float> moments;

  Formula(const kernel::ImageMoments& call, const Addresses& at)
      : bytes(at.tensor<uint8_t>(call.bytes)), moments(at.pixels<float>(call.moments)) {}

  /// Exact, so the threads that share a slot may add theirs in any order.
  struct Sums {
    int64_t values = 0;
    int64_t squares = 0;

    SNUGNET_PORTABLE Sums operator+(const Sums& other) const {
      return {values + other.values, squares + other.squares};
    }
  };

  SNUGNET_PORTABLE void operator()(int64_t slot) const { finish(slot, sums(slot, 0, 1)); }

  /// Over every `step`th pixel of the slot's image, from its `first`.
  SNUGNET_PORTABLE Sums sums(int64_t slot, int first, int step) const {
    const uint8_t* channel = bytes[slot / bytes.channels * bytes.area()] + slot % bytes.channels;
    Sums own;
    for (int64_t pixel = first; pixel < bytes.area(); pixel += step) {
      const int64_t value = channel[pixel * bytes.pitch];
      own = own + Sums{value, value * value};
    }
    return own;
  }

  SNUGNET_PORTABLE void finish(int64_t slot, const Sums& all) const {
    constexpr double least_deviation = 1e-5;
    const int64_t image = slot / bytes.channels;
    const int64_t channel = slot % bytes.channels;
    const double mean = static_cast<double>(all.values) / static_cast<double>(bytes.area());
    const double variance = static_cast<double>(all.squares) / static_cast<double>(bytes.area()) - mean * mean;
    moments[image][channel] = static_cast<float>(mean) / full_intensity;
    moments[image][bytes.channels + channel] =
        static_cast<float>(full_intensity / (sqrt(variance > 0 ? variance : 0) + least_deviation));
  }
};

template <class Element>
struct Formula<kernel::LoadScaled, Element> {
  ChannelLines lines;
  Tensor<uint8_t> bytes;
  Pixels<float> moments;

  Formula(const kernel::LoadScaled& call, const Addresses& at)
      : lines(call.lines), bytes(at.tensor<uint8_t>(call.bytes)), moments(at.pixels<float>(call.moments)) {}

  SNUGNET_PORTABLE float operator()(int64_t pixel, int channel) const {
    if (channel >= bytes.channels) return 0;
    const float intensity = bytes(pixel, channel) / full_intensity;
    if (!moments) return lines[channel](intensity);
    const float* own = moments[pixel / bytes.area()];
    return lines[channel]((intensity - own[channel]) * own[bytes.channels + channel]);
  }
};

template <class Element>
struct Formula<kernel::Cut, Element> {
  bool may_flip;
  Line line;
  const StepScalars* scalars;
  Tensor<Element> x, y;
  int64_t first_image;

  Formula(const kernel::Cut& call, const Addresses& at)
      : may_flip(call.may_flip),
        line(call.line),
        scalars(at.of<StepScalars>(call.scalars)),
        x(at.tensor<Element>(call.x)),
        y(at.tensor<Element>(call.y)),
        first_image(call.first_image) {}

  SNUGNET_PORTABLE float operator()(int64_t pixel, int channel) const {
    if (channel >= x.channels) return 0;
    const auto [image, row, column] = y.place(pixel);
    if (scalars == nullptr) {
      return line(x({image, row + (x.height - y.height) / 2, column + (x.width - y.width) / 2}, channel));
    }
    Random random(scalars->seed, Draw::crop, scalars->iteration, scalars->first_image + first_image + image);
    const auto top = static_cast<int>(random.below(x.height - y.height + 1));
    const auto left = static_cast<int>(random.below(x.width - y.width + 1));
    return line(x({image, top + row, left + (may_flip && random.coin() ? y.width - 1 - column : column)}, channel));
  }
};

template <class Element>
struct Formula<kernel::Uniform, Element> {
  int layer;
  int64_t channels;
  const StepScalars* scalars;

  Formula(const kernel::Uniform& call, const Addresses& at)
      : layer(call.layer), channels(call.y.shape.channels), scalars(at.of<StepScalars>(call.scalars)) {}

  SNUGNET_PORTABLE float operator()(int64_t pixel, int channel) const {
    return Random(scalars->seed, Draw::uniform, scalars->iteration, layer).uniform_at(pixel * channels + channel);
  }
};

}  // namespace snugnet
