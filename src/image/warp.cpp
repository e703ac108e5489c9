#include "image/warp.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "image/resample.hpp"

namespace snugnet {
namespace {

/// Weights from -reach to reach that add up to 1.
std::vector<float> bell(int64_t reach, float deviation) {
  std::vector<float> weights;
  for (int64_t offset = -reach; offset <= reach; ++offset) {
    weights.push_back(std::exp(-square(static_cast<float>(offset) / deviation) / 2));
  }
  const float sum = std::accumulate(weights.begin(), weights.end(), 0.F);
  for (float& weight : weights) weight /= sum;
  return weights;
}

/// Adds to each value of `to` the values of `from` that are whole steps away, with zeros beyond the ends.
void add_smoothed(const float* from, int64_t count, int64_t step, std::span<const float> weights, float* to) {
  int64_t offset = -(std::ssize(weights) / 2) * step;
  for (const float weight : weights) {
    const int64_t end = std::min(count, count - offset);
    for (int64_t index = std::max<int64_t>(0, -offset); index < end; ++index)
      to[index] += weight * from[index + offset];
    offset += step;
  }
}

std::vector<float> smoothed(const std::vector<float>& values, const Shape& shape, std::span<const float> weights) {
  const int64_t row = shape.width * shape.channels;
  std::vector<float> down(values.size());
  std::vector<float> both(values.size());
  add_smoothed(values.data(), std::ssize(values), row, weights, down.data());
  for (int64_t first = 0; first < std::ssize(values); first += row) {
    add_smoothed(&down[first], row, shape.channels, weights, &both[first]);
  }
  return both;
}

template <int channels>
Rgb colour_at(const Image& image, Point at) {
  const auto height = static_cast<float>(image.shape.height);
  const auto width = static_cast<float>(image.shape.width);
  if (!(at.x >= 0 && at.x <= width && at.y >= 0 && at.y <= height)) return {};
  const float x = clamped(at.x - 0.5F, 0, width - 1);
  const float y = clamped(at.y - 0.5F, 0, height - 1);
  const int64_t left = std::min(static_cast<int64_t>(x), image.shape.width - 1);
  const int64_t top = std::min(static_cast<int64_t>(y), image.shape.height - 1);
  const int64_t right = left + 1 < image.shape.width ? channels : 0;
  const int64_t below = top + 1 < image.shape.height ? image.shape.width * channels : 0;
  const auto mix = [](float from, float to, float share) { return from + share * (to - from); };
  const auto value = [&](int channel) {
    const uint8_t* first = &image.pixels[(top * image.shape.width + left) * channels + channel];
    const float across = x - static_cast<float>(left);
    return mix(mix(first[0], first[right], across), mix(first[below], first[below + right], across),
               y - static_cast<float>(top));
  };
  return channels == 1 ? Rgb{value(0)} : Rgb{value(0), value(1), value(2)};
}

template <int channels>
void warp_as(const Image& image, const Viewpoint& viewpoint, const Displacement& displacement, const ColourShift& shift,
             uint8_t* pixels) {
  const auto [height, width] = viewpoint.sample();
  std::vector<Rgb> line(width);
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t column = 0; column < width; ++column) {
      Point at = {static_cast<float>(column) + 0.5F, static_cast<float>(row) + 0.5F};
      if (!displacement.across.empty()) {
        at = {at.x + displacement.across[row * width + column], at.y + displacement.down[row * width + column]};
      }
      line[column] = colour_at<channels>(image, viewpoint.to_image(at));
    }
    if (shift != ColourShift{}) {
      const ColourShifter shifted(shift);
      for (Rgb& colour : line) colour = channels == 1 ? Rgb{shifted(colour.red)} : shifted(colour);
    }
    for (const Rgb& colour : line) {
      *pixels++ = to_byte(colour.red);
      if (channels == 1) continue;
      *pixels++ = to_byte(colour.green);
      *pixels++ = to_byte(colour.blue);
    }
  }
}

/// Where the viewpoint is not turned, rows and columns can be taken apart, which is several times faster.
void warp_upright(const Image& image, const Viewpoint& viewpoint, const ColourShift& shift, std::span<uint8_t> pixels) {
  const auto taps = [&](int64_t count, int64_t length, float Point::*axis) {
    std::vector<Tap> along(count);
    for (int64_t index = 0; index < count; ++index) {
      const float centre = static_cast<float>(index) + 0.5F;
      const float at = viewpoint.to_image({centre, centre}).*axis;
      const auto end = static_cast<float>(length);
      if (at >= 0 && at <= end) along[index] = Tap::at(clamped(at - 0.5F, 0, end - 1), length);
    }
    return along;
  };
  const auto [height, width] = viewpoint.sample();
  resample(image, {taps(height, image.shape.height, &Point::y), taps(width, image.shape.width, &Point::x), {}, shift},
           pixels, width * image.shape.channels);
}

}  // namespace

Viewpoint::Viewpoint(Size sample, Point centre, Point step, float degrees)
    : sample_(sample),
      middle_{static_cast<float>(sample.width) / 2, static_cast<float>(sample.height) / 2},
      centre_(centre),
      step_(step),
      cosine_(std::cos(degrees * std::numbers::pi_v<float> / 180)),
      sine_(std::sin(degrees * std::numbers::pi_v<float> / 180)) {}

Point Viewpoint::to_image(Point in_sample) const {
  const float x = (in_sample.x - middle_.x) * step_.x;
  const float y = (in_sample.y - middle_.y) * step_.y;
  return {centre_.x + cosine_ * x - sine_ * y, centre_.y + sine_ * x + cosine_ * y};
}

Point Viewpoint::to_sample(Point in_image) const {
  const float x = in_image.x - centre_.x;
  const float y = in_image.y - centre_.y;
  return {middle_.x + (cosine_ * x + sine_ * y) / step_.x, middle_.y + (cosine_ * y - sine_ * x) / step_.y};
}

Displacement elastic_displacement(Random& random, Size sample, float strength) {
  constexpr float deviation = 4;
  static const std::vector<float> weights = bell(10, deviation);
  const float most = strength * deviation;  // CUDA-CNN's filter has this gain, and its configs are tuned to it
  const auto field = [&] {
    std::vector<float> noise(sample.height * sample.width);
    for (float& value : noise) value = random.uniform(-most, most);
    return smoothed(noise, {1, sample.height, sample.width}, weights);
  };
  return {field(), field()};
}

void warp(const Image& image, const Viewpoint& viewpoint, const Displacement& displacement, const ColourShift& colour,
          std::span<uint8_t> pixels) {
  if (viewpoint.is_upright() && displacement.across.empty()) return warp_upright(image, viewpoint, colour, pixels);
  (image.shape.channels == 1 ? warp_as<1> : warp_as<3>)(image, viewpoint, displacement, colour, pixels.data());
}

void blur(const Shape& shape, std::span<uint8_t> pixels, int64_t side) {
  const int64_t reach = side / 2;
  const std::vector<float> weights = bell(reach, 0.3F * static_cast<float>(reach) + 0.5F);  // as OpenCV chooses it
  const std::vector<float> sums = smoothed({pixels.begin(), pixels.end()}, shape, weights);
  const std::vector<float> inside = smoothed(std::vector<float>(pixels.size(), 1), shape, weights);
  for (size_t index = 0; index < pixels.size(); ++index) pixels[index] = to_byte(sums[index] / inside[index]);
}

}  // namespace snugnet
