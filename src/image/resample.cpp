#include "image/resample.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/vectorised.hpp"

namespace snugnet {
namespace {

static_assert(std::endian::native == std::endian::little, "a pixel travels as a word, with red in the low byte");

/// Rows are made in runs of this many pixels. Each stage is then a plain loop over arrays that stay in the cache.
constexpr int64_t longest_run = 640;
constexpr int64_t lanes = 16;  // of the widest vectors

template <class Value>
struct alignas(64) Run : std::array<Value, longest_run> {};

template <int channels>
using Planes = std::array<Run<float>, channels>;

/// A run of columns, laid out for vector instructions. Each takes a pixel and the one to its right, in one load.
struct Columns {
  int64_t count = 0;
  int64_t padded_count = (count + lanes - 1) / lanes * lanes;  // so that no loop ends in single steps
  Run<int32_t> offsets;                                        // in bytes
  Run<float> left, right, both;

  Columns(std::span<const Tap> taps, int channels) : count(std::ssize(taps)) {
    for (int64_t x = 0; x < padded_count; ++x) {
      const Tap& tap = taps[std::min(x, count - 1)];
      offsets[x] = channels * tap.first;
      both[x] = tap.first_weight + tap.second_weight;
      left[x] = tap.second == tap.first ? both[x] : tap.first_weight;
      right[x] = tap.second == tap.first ? 0 : tap.second_weight;
    }
  }
};

/// The byte with this index.
float intensity(uint32_t word, int index) { return static_cast<float>(static_cast<int>(word >> 8 * index & 0xFF)); }

/// Resamples one row of the image along its length. It reads up to eight bytes from a column's first.
template <int channels>
void stretch(const uint8_t* row, const Columns& columns, Planes<channels>& planes) {
  Run<std::array<uint32_t, 2>> pairs;
#pragma GCC unroll 8
  for (int64_t x = 0; x < columns.padded_count; ++x) std::memcpy(&pairs[x], row + columns.offsets[x], sizeof pairs[x]);
  for (int64_t x = 0; x < columns.padded_count; ++x) {
    for (int channel = 0; channel < channels; ++channel) {
      const int beside = channels + channel;
      planes[channel][x] = columns.left[x] * intensity(pairs[x][0], channel) +
                           columns.right[x] * intensity(pairs[x][beside / 4], beside % 4);
    }
  }
}

/// The last two rows that were stretched, since the next row of the result mostly needs one of them again.
template <int channels>
class StretchedRows {
 public:
  StretchedRows(const ImageView& image, const Columns& columns) : image_(image), columns_(columns) {}

  /// Stays valid while only its neighbours are asked for.
  const Planes<channels>& operator[](int64_t y) {
    if (std::exchange(held_[y % 2], y) != y) stretch<channels>(with_room_behind(y), columns_, planes_[y % 2]);
    return planes_[y % 2];
  }

 private:
  const uint8_t* with_room_behind(int64_t y) {
    constexpr int64_t room = 8;
    const int64_t row_bytes = channels * image_.shape.width;
    const uint8_t* row = &image_.pixels[y * row_bytes];
    if ((y + 1) * row_bytes + room <= std::ssize(image_.pixels)) return row;
    copy_.resize(row_bytes + room);
    std::copy_n(row, row_bytes, copy_.begin());
    return copy_.data();
  }

  std::array<Planes<channels>, 2> planes_;
  const ImageView& image_;
  const Columns& columns_;
  std::array<int64_t, 2> held_ = {-1, -1};
  std::vector<uint8_t> copy_;
};

// NOLINTNEXTLINE(bugprone-incorrect-roundings): as to_byte
uint32_t word_of(float grey) { return static_cast<int>(grey + 0.5F); }
uint32_t word_of(const Rgb& colour) {
  return word_of(colour.red) | word_of(colour.green) << 8 | word_of(colour.blue) << 16;
}

struct Unshifted {
  float operator()(float grey) const { return grey; }
  Rgb of(const auto& intensity) const { return {intensity(0), intensity(1), intensity(2)}; }
};

struct FromBgr : Unshifted {
  Rgb of(const auto& intensity) const { return {intensity(2), intensity(1), intensity(0)}; }
};

/// Makes a row of the result, with each pixel passed through `shifter`. Meanwhile it fetches the rows that come next,
/// since waiting for a cached image would otherwise take half the time.
template <int channels, class Shifter>
void blend(const Planes<channels>& upper, const Planes<channels>& lower, Tap row, const Columns& columns,
           Rgb background, Shifter shifter, std::array<const uint8_t*, 2> next_rows, uint8_t* pixels) {
  const std::array outside = {background.red, background.green, background.blue};
  Run<uint32_t> words;
  for (int64_t first = 0; first < columns.count; first += lanes) {
    for (const uint8_t* next : next_rows) {
      __builtin_prefetch(next + columns.offsets[first]);
      __builtin_prefetch(next + columns.offsets[first + lanes / 2]);
    }
#pragma GCC unroll 1
    for (int64_t x = first; x < first + lanes; ++x) {
      const float uncovered = 1 - columns.both[x] * (row.first_weight + row.second_weight);
      const auto mixed = [&](int channel) {
        return row.first_weight * upper[channel][x] + row.second_weight * lower[channel][x] +
               uncovered * outside[channel];
      };
      if constexpr (channels == 1) {
        words[x] = word_of(shifter(mixed(0)));
      } else {
        words[x] = word_of(shifter.of(mixed));
      }
    }
  }
  // The next pixel overwrites the spare byte of a word.
  const int64_t last = columns.count - 1;
#pragma GCC unroll 8
  for (int64_t x = 0; x < last; ++x) std::memcpy(pixels + channels * x, &words[x], channels == 1 ? 1 : 4);
  std::memcpy(pixels + channels * last, &words[last], channels);
}

template <int channels>
void resample_runs(const ImageView& image, const Resampling& resampling, uint8_t* result, int64_t row_bytes) {
  const int64_t width = std::ssize(resampling.columns);
  const ColourShifter shifter(resampling.colour);
  for (int64_t left = 0; left < width; left += longest_run) {
    const Columns columns(resampling.columns.subspan(left, std::min(longest_run, width - left)), channels);
    StretchedRows<channels> stretched(image, columns);
    for (int64_t y = 0; y < std::ssize(resampling.rows); ++y) {
      const Tap row = resampling.rows[y];
      const Tap next = resampling.rows[std::min(y + 1, std::ssize(resampling.rows) - 1)];
      const auto start_of = [&](int64_t line) { return &image.pixels[line * channels * image.shape.width]; };
      const auto write = [&](const auto& shift) {
        blend<channels>(stretched[row.first], stretched[row.second], row, columns, resampling.background, shift,
                        {start_of(next.first), start_of(next.second)}, result + y * row_bytes + left * channels);
      };
      if (channels == 3 && image.bgr) {
        write(FromBgr());
      } else {
        resampling.colour == ColourShift{} ? write(Unshifted()) : write(shifter);
      }
    }
  }
}

[[gnu::flatten]] SNUGNET_VECTORISED void resample_unchecked(const ImageView& image, const Resampling& resampling,
                                                            uint8_t* result, int64_t row_bytes) {
  if (image.shape.channels == 1) {
    resample_runs<1>(image, resampling, result, row_bytes);
  } else {
    resample_runs<3>(image, resampling, result, row_bytes);
  }
}

/// Without those at both ends that show only background.
std::span<const Tap> trimmed(std::span<const Tap> taps) {
  const auto is_blank = [](const Tap& tap) { return tap.first_weight + tap.second_weight == 0; };
  while (!taps.empty() && is_blank(taps.front())) taps = taps.subspan(1);
  while (!taps.empty() && is_blank(taps.back())) taps = taps.first(taps.size() - 1);
  return taps;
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

void resample(const ImageView& image, const Resampling& resampling, std::span<uint8_t> result, int64_t row_bytes) {
  const int64_t channels = image.shape.channels;
  const int64_t end = (std::ssize(resampling.rows) - 1) * row_bytes + std::ssize(resampling.columns) * channels;
  ensure((channels == 1 || channels == 3) && end <= std::ssize(result), "a resampled image is grey or RGB, and fits");
  ensure(!image.bgr || (resampling.colour == ColourShift{} && resampling.background.red == resampling.background.blue),
         "a BGR image keeps its colours, on grey");
  const Resampling shown = {trimmed(resampling.rows), trimmed(resampling.columns), resampling.background,
                            resampling.colour};
  const int64_t top = shown.rows.data() - resampling.rows.data();
  const int64_t left = (shown.columns.data() - resampling.columns.data()) * channels;
  const int64_t right = left + std::ssize(shown.columns) * channels;

  const Tap nothing;
  std::vector<uint8_t> blank(resampling.columns.size() * channels);
  resample_unchecked(image, {{&nothing, 1}, resampling.columns, shown.background, shown.colour}, blank.data(), 0);
  for (int64_t y = 0; y < std::ssize(resampling.rows); ++y) {
    const bool is_shown = y >= top && y < top + std::ssize(shown.rows);
    uint8_t* row = result.data() + y * row_bytes;
    std::copy_n(blank.begin(), is_shown ? left : right, row);
    std::copy(blank.begin() + right, blank.end(), row + right);
  }
  if (!shown.rows.empty()) resample_unchecked(image, shown, result.data() + top * row_bytes + left, row_bytes);
}

}  // namespace snugnet
