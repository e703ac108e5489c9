#pragma once

#include <cstdint>

namespace snugnet {

/// The image at a position of a run in which each epoch takes all `images` once, in an order of its own. It needs no
/// table, so any thread can ask for any position.
int64_t image_in_epochs(int64_t position, int64_t images, uint64_t seed);

}  // namespace snugnet
