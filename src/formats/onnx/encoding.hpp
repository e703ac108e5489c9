#pragma once

#include "base/bytes.hpp"
#include "formats/onnx/graph.hpp"

namespace snugnet::onnx {

/// Protocol Buffers reads no longer message.
inline constexpr Bytes most_model_bytes = 2 * gibibyte - 1;

using Metadata = std::map<std::string, std::string>;

/// The bytes of an .onnx file.
std::string encode(const Graph& graph, const Metadata& metadata);

}  // namespace snugnet::onnx
