#pragma once

#include "data/image_set.hpp"

namespace snugnet {

/// Checksums of the names and bytes of a few images, by which a set is known again after it has moved or grown.
std::vector<uint64_t> mark_images(const ImageSet& set);

/// How many of the marked images are in the set.
int64_t count_marked(const ImageSet& set, std::span<const uint64_t> marks);

/// Whether at least half of them are.
bool is_marked_set(const ImageSet& set, std::span<const uint64_t> marks);

}  // namespace snugnet
