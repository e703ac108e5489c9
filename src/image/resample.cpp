#include "image/resample.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.hpp"
#include "base/vectorised.hpp"

namespace snugnet {
namespace {

static_assert(std::endian::native == std::endian::little, "a pixel travels as a word, with red in the low byte");

/// Rows are made in runs of this many pixels. Each stage is then a plain loop over arrays that stay in the cache.
constexpr int64_t longest_run = 256;

template <class Value>
using Run = std::array<Value, longest_run>;

/// A run of columns, laid out for vector instructions.
struct Columns {
  int64_t count = 0;
  Run<int32_t> first;
  Run<int32_t> second;
  Run<float> first_weight;
  Run<float> second_weight;

  explicit Columns(std::span<const Tap> taps) : count(std::ssize(taps)) {
    for (int64_t x = 0; x < count; ++x) {
      first[x] = taps[x].first;
      second[x] = taps[x].second;
      first_weight[x] = taps[x].first_weight;
      second_weight[x] = taps[x].second_weight;
    }
  }
};

/// The two pixels that each column takes from one row.
struct Pairs {
  Run<uint32_t> first;
  Run<uint32_t> second;
};

template <int channels>
using Planes = std::array<Run<float>, channels>;

/// Reads one byte past an RGB pixel.
template <int channels>
uint32_t load(const uint8_t* row, int32_t column) {
  if constexpr (channels == 1) return row[column];
  uint32_t word = 0;
  std::memcpy(&word, row + ptrdiff_t{channels} * column, sizeof word);
  return word;
}

template <int channels>
void gather(const uint8_t* row, const Columns& columns, Pairs& pairs) {
  for (int64_t x = 0; x < columns.count; ++x) {
    pairs.first[x] = load<channels>(row, columns.first[x]);
    pairs.second[x] = load<channels>(row, columns.second[x]);
  }
}

template <int channels>
void blend(const Pairs& upper, const Pairs& lower, Tap row, const Columns& columns, Rgb background,
           Planes<channels>& planes) {
  const std::array<float, 3> outside = {background.red, background.green, background.blue};
  for (int64_t x = 0; x < columns.count; ++x) {
    const float left = columns.first_weight[x];
    const float right = columns.second_weight[x];
    const float uncovered = 1 - (left + right) * (row.first_weight + row.second_weight);
    for (int channel = 0; channel < channels; ++channel) {
      const auto value = [&](uint32_t word) {
        return static_cast<float>(static_cast<int>(word >> 8 * channel & 0xFF));
      };
      const auto across = [&](const Pairs& pairs) {
        return left * value(pairs.first[x]) + right * value(pairs.second[x]);
      };
      planes[channel][x] =
          row.first_weight * across(upper) + row.second_weight * across(lower) + uncovered * outside[channel];
    }
  }
}

void shift_colours(Planes<1>& planes, int64_t count, ColourShift shift) {
  for (int64_t x = 0; x < count; ++x) planes[0][x] = shifted(planes[0][x], shift);
}

void shift_colours(Planes<3>& planes, int64_t count, ColourShift shift) {
  for (int64_t x = 0; x < count; ++x) {
    const Rgb colour = shifted(Rgb{planes[0][x], planes[1][x], planes[2][x]}, shift);
    planes[0][x] = colour.red;
    planes[1][x] = colour.green;
    planes[2][x] = colour.blue;
  }
}

template <int channels>
void store(const Planes<channels>& planes, int64_t count, uint8_t* pixels) {
  for (int64_t x = 0; x < count; ++x) {
    for (int channel = 0; channel < channels; ++channel) pixels[channels * x + channel] = to_byte(planes[channel][x]);
  }
}

template <int channels>
void resample_runs(const Image& image, const Resampling& resampling, uint8_t* result, int64_t row_bytes) {
  // Only the last row has no byte behind it for load().
  const int64_t image_row_bytes = channels * image.shape.width;
  std::vector<uint8_t> last_row(image_row_bytes + 1);
  std::copy(image.pixels.end() - image_row_bytes, image.pixels.end(), last_row.begin());
  const auto image_row = [&](int64_t y) {
    return y + 1 < image.shape.height ? &image.pixels[y * image_row_bytes] : last_row.data();
  };

  const int64_t width = std::ssize(resampling.columns);
  Pairs upper;
  Pairs lower;
  Planes<channels> planes;
  for (int64_t left = 0; left < width; left += longest_run) {
    const Columns columns(resampling.columns.subspan(left, std::min(longest_run, width - left)));
    for (int64_t y = 0; y < std::ssize(resampling.rows); ++y) {
      const Tap row = resampling.rows[y];
      gather<channels>(image_row(row.first), columns, upper);
      gather<channels>(image_row(row.second), columns, lower);
      blend<channels>(upper, lower, row, columns, resampling.background, planes);
      if (resampling.colour != ColourShift{}) shift_colours(planes, columns.count, resampling.colour);
      store<channels>(planes, columns.count, result + y * row_bytes + left * channels);
    }
  }
}

[[gnu::flatten]] SNUGNET_VECTORISED void resample_unchecked(const Image& image, const Resampling& resampling,
                                                            uint8_t* result, int64_t row_bytes) {
  if (image.shape.channels == 1) {
    resample_runs<1>(image, resampling, result, row_bytes);
  } else {
    resample_runs<3>(image, resampling, result, row_bytes);
  }
}

}  // namespace

Tap Tap::at(double position, int64_t length) {
  const double before = std::floor(position);
  const auto fraction = static_cast<float>(position - before);
  const auto last = static_cast<double>(length - 1);
  const auto index = [&](double place) { return static_cast<int32_t>(std::clamp(place, 0.0, last)); };
  const auto inside = [&](double place) { return place >= 0 && place <= last; };
  return {index(before), index(before + 1), inside(before) ? 1 - fraction : 0, inside(before + 1) ? fraction : 0};
}

void resample(const Image& image, const Resampling& resampling, std::span<uint8_t> result, int64_t row_bytes) {
  const int64_t channels = image.shape.channels;
  const int64_t end = (std::ssize(resampling.rows) - 1) * row_bytes + std::ssize(resampling.columns) * channels;
  ensure((channels == 1 || channels == 3) && end <= std::ssize(result), "a resampled image is grey or RGB, and fits");
  resample_unchecked(image, resampling, result.data(), row_bytes);
}

}  // namespace snugnet
