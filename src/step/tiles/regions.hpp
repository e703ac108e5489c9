#pragma once

#include <algorithm>
#include <vector>

#include "kernels/view.hpp"

namespace snugnet {

/// From `first` up to, but without, `end`.
struct IndexRange {
  int64_t first = 0;
  int64_t end = 0;

  int64_t length() const { return end - first; }
  IndexRange within(int64_t count) const {
    return {std::clamp<int64_t>(first, 0, count), std::clamp<int64_t>(end, 0, count)};
  }
  auto operator<=>(const IndexRange&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Whole images, or a band of one image's rows. In NHWC either is one run of bytes.
struct Region {
  IndexRange images, rows;
  double progress = 1;  // the share of the tensor up to its end

  View images_of(const View& view) const { return view.some_images(images.first, images.length()); }
};

inline View rows_of(const View& view, IndexRange rows) { return view.some_rows(rows.first, rows.length()); }

/// Halves a tensor `depth` times: by images, and then by rows. So each region lies within one of any lesser depth. The
/// last is the largest, and none is empty.
std::vector<Region> regions_of(int64_t images, int64_t rows, int depth);

/// The least depth at which no region has more than `most_rows`, counted through its images; or else just one.
int depth_for(int64_t images, int64_t rows, int64_t most_rows);

}  // namespace snugnet
