#pragma once

#include "base/file.hpp"
#include "graph/weights.hpp"

namespace snugnet {

/// Reads a .weights file over `weights`, which must already fit the network. A partial file, one that ends between
/// two layers, leaves the later layers as they were. Returns how many leading layers of the network the file covers.
/// With `only_first`, just so many layers are read, and what follows them may be anything.
int read_darknet_weights(const Path& path, const Network& network, Weights& weights,
                         std::optional<int> only_first = {});

/// The bytes of the file's layers, without its header. Nothing if it is no .weights file with a version.
std::optional<Bytes> darknet_layer_bytes(const Path& path);

/// The first layer that would get a negative variance from the file, which shows that it is read out of step.
std::optional<int> first_misread_layer(const Path& path, const Network& network);

/// The count of images in the file's header, or 0.
uint64_t images_seen_by(const Path& path);

/// The file's size less each header that it could have, since the oldest files do not say.
std::vector<Bytes> possible_layer_bytes(const Path& path);

void write_darknet_weights(const Path& path, const Network& network, const Weights& weights);

/// Writes only the first `layers` layers, as seen by no image: a starting point for other models.
void write_partial_darknet_weights(const Path& path, const Network& network, const Weights& weights, int layers);

/// The CRC-32 of the file that write_darknet_weights() makes.
uint32_t darknet_weights_checksum(const Network& network, const Weights& weights);

}  // namespace snugnet
