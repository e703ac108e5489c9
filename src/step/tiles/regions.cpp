#include "step/tiles/regions.hpp"

#include <bit>

namespace snugnet {
namespace {

/// How many halvings leave single things.
int halvings_of(int64_t count) { return static_cast<int>(std::bit_width(static_cast<uint64_t>(count - 1))); }

IndexRange share_of(int64_t count, int64_t index, int64_t shares) {
  return {count * index / shares, count * (index + 1) / shares};
}

}  // namespace

std::vector<Region> regions_of(int64_t images, int64_t rows, int depth) {
  const int64_t groups = int64_t{1} << std::min(depth, halvings_of(images));
  const int64_t bands = int64_t{1} << std::clamp(depth - halvings_of(images), 0, halvings_of(rows));
  std::vector<Region> regions;
  for (int64_t index = 0; index < groups * bands; ++index) {
    const Region region = {share_of(images, index / bands, groups), share_of(rows, index % bands, bands),
                           static_cast<double>(index + 1) / static_cast<double>(groups * bands)};
    if (region.images.length() > 0 && region.rows.length() > 0) regions.push_back(region);
  }
  return regions;
}

int depth_for(int64_t images, int64_t rows, int64_t most_rows) {
  if (most_rows >= rows) return halvings_of(divide_up(images, most_rows / rows));
  return halvings_of(images) + halvings_of(divide_up(rows, std::max<int64_t>(most_rows, 1)));
}

}  // namespace snugnet
