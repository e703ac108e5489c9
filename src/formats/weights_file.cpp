#include "formats/weights_file.hpp"

#include <array>
#include <fstream>

#include "base/text.hpp"
#include "formats/darknet/weights.hpp"
#include "formats/safetensors/weights.hpp"
#include "graph/edits.hpp"

namespace snugnet {
namespace {

bool is_readable_as(const Path& path, const Network& network) {
  Weights weights = {ParameterValues(network.parameters.size())};
  try {
    read_weights(path, network, weights);
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// What the file's parameters may take in fp32.
std::vector<Bytes> possible_sizes(const Path& path) {
  try {
    return is_safetensors(path) ? std::vector{safetensors_weights_bytes(path)} : possible_layer_bytes(path);
  } catch (const Error&) {
    return {};
  }
}

/// The weights' size is linear in the count of classes, so two counts give the one that has this size.
std::optional<Network> with_classes_for(Bytes size, const Network& network) {
  constexpr int64_t most_classes = 1 << 20;
  const std::optional<Network> one = with_classes(network, 1);
  const std::optional<Network> two = with_classes(network, 2);
  const Bytes each = one && two ? weights_bytes(*two) - weights_bytes(*one) : 0;
  if (each <= 0) return std::nullopt;
  const Bytes more = size - weights_bytes(*one);
  const bool divides = more >= 0 && more % each == 0 && more / each < most_classes;
  return divides ? with_classes(network, 1 + more / each) : std::nullopt;
}

}  // namespace

bool is_weights_file(const Path& path) {
  const std::string ending = lower_case(path.extension().string());
  if (is_among(ending, ".weights .safetensors")) return true;
  if (std::error_code absent; ending == ".cfg" || !is_regular_file(path, absent)) return false;
  std::array<char, 4> start = {' ', ' ', ' ', ' '};
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return start[1] == 0 && start[2] == 0 && start[3] == 0;  // Darknet's major version, which no text begins with
}

int read_weights(const Path& path, const Network& network, Weights& weights) {
  return is_safetensors(path) ? read_safetensors_weights(path, network, weights)
                              : read_darknet_weights(path, network, weights);
}

std::optional<Network> variant_for(const Path& path, const Network& network) {
  for (const int64_t channels : {network.input.channels, int64_t{network.input.channels == 1 ? 3 : 1}}) {
    std::optional<Network> coloured = with_input_channels(network, channels);
    if (!coloured) continue;
    if (is_readable_as(path, *coloured)) return coloured;
    for (const Bytes size : possible_sizes(path)) {
      if (std::optional<Network> other = with_classes_for(size, *coloured); other && is_readable_as(path, *other))
        return other;
    }
  }
  return std::nullopt;
}

}  // namespace snugnet
