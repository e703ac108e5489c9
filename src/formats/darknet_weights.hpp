#pragma once

#include "base/file.hpp"
#include "graph/weights.hpp"

namespace snugnet {

/// Reads a .weights file over `weights`, which must already fit the network. A partial file, one that ends between
/// two layers, leaves the later layers as they were. Returns how many leading layers of the network the file covers.
int read_darknet_weights(const Path& path, const Network& network, Weights& weights);

/// The count of classes, or of joints, with which the network's weights would have just the size of this file.
std::optional<int64_t> classes_in_darknet_weights(const Path& path, const Network& network);

void write_darknet_weights(const Path& path, const Network& network, const Weights& weights);

/// Writes only the first `layers` layers, as seen by no image: a starting point for other models.
void write_partial_darknet_weights(const Path& path, const Network& network, const Weights& weights, int layers);

/// The CRC-32 of the file that write_darknet_weights() makes.
uint32_t darknet_weights_checksum(const Network& network, const Weights& weights);

}  // namespace snugnet
