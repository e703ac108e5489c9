#include "data/image_set.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace snugnet {

std::string ImageSet::stored_bytes(int64_t index) const {
  const Image image = read(index, 3);
  return {image.pixels.begin(), image.pixels.end()};
}

Path ImageFiles::image_path(int64_t index) const {
  const std::vector<char> path = paths_.read(first_number(index));
  return std::string(path.begin(), path.end());
}

void ImageFiles::leave_out(std::span<const int64_t> indices) {
  ensure(gaps_.empty() || indices.empty(), "images are left out only once");
  for (const int64_t index : indices) gaps_.push_back(index - std::ssize(gaps_));
}

Image ImageFiles::read(int64_t index, int64_t channels) const {
  return read_image(image_path(index), channels, orientation);
}

int64_t ImageFiles::first_number(int64_t index) const {
  return index + (std::ranges::upper_bound(gaps_, index) - gaps_.begin());
}

}  // namespace snugnet
