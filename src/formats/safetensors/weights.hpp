#pragma once

// A network's weights by name. docs/formats.md gives the names and the shapes.

#include "formats/run_record.hpp"
#include "formats/safetensors/file.hpp"
#include "graph/weights.hpp"

namespace snugnet {

/// As read_weights(). With `only_first`, just so many layers are read, and the other tensors may be anything.
int read_safetensors_weights(const Path& path, const Network& network, Weights& weights,
                             std::optional<int> only_first = {});

/// What the file's parameters take in fp32.
Bytes safetensors_weights_bytes(const Path& path);

/// Nothing unless Snugnet wrote the file.
std::optional<RunRecord> safetensors_run_record(const Path& path, const Warn& warn);

void write_safetensors_weights(const Path& path, const Network& network, const Weights& weights,
                               const std::optional<RunRecord>& record = {}, std::optional<int> only_first = {});

}  // namespace snugnet
