#include "formats/darknet/weights.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>

#include "base/bytes.hpp"
#include "base/checksum.hpp"
#include "base/output.hpp"
#include "base/text.hpp"

namespace snugnet {
namespace {

/// A layer's blocks, in the order of the file.
auto blocks_of(const Layer& layer) {
  using Own = LayerWeights;
  return std::holds_alternative<Connected>(layer.operation)
             ? std::array{&Own::bias, &Own::kernel, &Own::scale, &Own::mean, &Own::variance}
             : std::array{&Own::bias, &Own::scale, &Own::mean, &Own::variance, &Own::kernel};
}

// Three 32-bit version numbers, then the count of images seen: in 32 bits before version 0.2, in 64 since.
using Version = std::array<uint32_t, 3>;
constexpr Bytes short_header = sizeof(Version) + 4;
constexpr Bytes long_header = sizeof(Version) + 8;

bool is_zip(std::string_view bytes) { return bytes.starts_with("PK\3\4"); }

bool is_text(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  return std::ranges::all_of(bytes,
                             [](char byte) { return (byte >= ' ' && byte <= '~') || (byte >= '\t' && byte <= '\r'); });
}

/// Nothing for the oldest files.
std::optional<Version> version_of(std::string_view start) {
  Version version;
  std::memcpy(version.data(), start.data(), sizeof version);
  return version[0] <= 1000 && version[1] <= 1000 ? std::optional(version) : std::nullopt;
}

/// The length of the header that the file starts with, or 0 if it starts with none.
Bytes header_size(std::string_view start, Bytes file_size, std::span<const Bytes> boundaries) {
  if (file_size < short_header || is_text(start) || is_zip(start)) return 0;
  if (const auto version = version_of(start))
    return 10 * (*version)[0] + (*version)[1] >= 2 ? long_header : short_header;
  // The oldest files have any bits at all in place of a version, so only their size can vouch for them.
  for (const Bytes header : {short_header, long_header}) {
    if (file_size > header && std::ranges::binary_search(boundaries, file_size - header)) return header;
  }
  return 0;
}

InputError not_weights(const Location& where, std::string_view start, std::string_view sizes) {
  const auto refusal = [&](std::string_view what, std::string_view mend) {
    return InputError(where, fmt::format("this is {}, not Darknet weights: {}", what, sizes), mend);
  };
  if (start.empty()) return refusal("an empty file", "Download or copy it again.");
  if (is_zip(start))
    return refusal("a zip archive or a PyTorch checkpoint",
                   "If it is an archive, unpack it. PyTorch's weights cannot be read.");
  if (!is_text(start)) return refusal("some other kind of file", "Check the path, and the order of the arguments.");
  if (start.starts_with("version https")) return refusal("a Git LFS pointer", "Fetch the file with `git lfs pull`.");
  if (start.find('<') != std::string_view::npos) {
    return refusal("a web page", "The download saved a page in place of the file. Download it again, in a browser.");
  }
  return refusal("text", "Check the path, and the order of the arguments.");
}

/// How many layers `size` bytes of blocks hold. Layers without weights count only before one with them, or at the end.
int layers_covered(const Network& network, std::span<const Bytes> boundaries, Bytes size, const Location& where,
                   std::string_view sizes) {
  if (size == boundaries.back()) return network.layer_count();
  constexpr std::string_view same_model = "Use the model file that they were trained with, with the same classes.";
  if (size > boundaries.back()) {
    throw InputError(where, fmt::format("these are the weights of another model: {}", sizes), same_model);
  }
  if (size <= 0)
    throw InputError(where, fmt::format("the file holds no layer: {}", sizes), "Download or copy it again.");
  const auto layers = static_cast<int>(std::ranges::lower_bound(boundaries, size) - boundaries.begin());
  if (boundaries[layers] != size) {
    throw InputError(where, fmt::format("the file ends inside {}: {}", network.describe(layers - 1), sizes),
                     fmt::format("If it was not cut short, these are the weights of another model. {}", same_model));
  }
  return layers;
}

/// The oldest files hold a connected layer's matrix by input, not by output.
void transpose(LayerWeights& layer) {
  const std::vector<float> by_input = layer.kernel;
  const size_t outputs = layer.bias.size();
  for (size_t index = 0; index < by_input.size(); ++index) {
    layer.kernel[index % outputs * (by_input.size() / outputs) + index / outputs] = by_input[index];
  }
}

LayerWeights read_layer(std::istream& file, const Layer& kind, const WeightCounts& count) {
  const std::vector<float> statistics(count.batch_norm);
  LayerWeights layer = {.kernel = std::vector<float>(count.kernel),
                        .bias = std::vector<float>(count.bias),
                        .scale = statistics,
                        .mean = statistics,
                        .variance = statistics};
  for (const auto block : blocks_of(kind)) {
    file.read(reinterpret_cast<char*>((layer.*block).data()), (layer.*block).size() * sizeof(float));
  }
  return layer;
}

bool has_negative_variance(const LayerWeights& layer) {
  return std::ranges::any_of(layer.variance, [](float value) { return value < 0; });
}

void check_values(const LayerWeights& layer, const std::string& name, const Location& where) {
  for (const auto block : blocks_of({})) {
    if (!std::ranges::all_of(layer.*block, [](float value) { return std::isfinite(value); })) {
      throw InputError(where, fmt::format("{} holds values that are NaN or infinite", name),
                       "The training that wrote them had diverged, or the file is damaged. Use an earlier checkpoint.");
    }
  }
  if (has_negative_variance(layer)) {
    throw InputError(where, fmt::format("{} holds a negative variance", name),
                     "These are the weights of another model of the same size, or the file is damaged.");
  }
}

/// The bytes of a file of the first layers. They point into the arguments.
std::vector<std::string_view> pieces_of(const Network& network, const Weights& weights, int layers,
                                        const uint64_t& images_seen) {
  static constexpr Version version = {0, 2, 5};
  std::vector<std::string_view> pieces = {bytes_of(version), bytes_of_one(images_seen)};
  for (int index = 0; index < layers; ++index) {
    for (const auto block : blocks_of(network.layers[index])) pieces.push_back(bytes_of(weights.layers[index].*block));
  }
  return pieces;
}

uint64_t images_seen_in(std::string_view header) {
  uint64_t count = 0;
  if (!header.empty()) std::memcpy(&count, header.data() + sizeof(Version), header.size() - sizeof(Version));
  return count;
}

/// Empty unless the file has one with a version.
std::string header_of(const Path& path) {
  std::error_code unreadable;
  const auto size = static_cast<Bytes>(std::filesystem::file_size(path, unreadable));
  std::string start(long_header, '\0');
  if (unreadable || !std::ifstream(path, std::ios::binary).read(start.data(), long_header)) return "";
  return start.substr(0, header_size(start, size, {}));
}

}  // namespace

std::vector<Bytes> layer_boundaries(std::span<const WeightCounts> counts) {
  std::vector<Bytes> boundaries = {0};
  for (const WeightCounts& count : counts) boundaries.push_back(boundaries.back() + count.stored() * sizeof(float));
  return boundaries;
}

std::optional<Bytes> darknet_layer_bytes(const Path& path) {
  const Bytes header = std::ssize(header_of(path));
  return header > 0 ? std::optional(static_cast<Bytes>(file_size(path)) - header) : std::nullopt;
}

uint64_t images_seen_by(const Path& path) { return images_seen_in(header_of(path)); }

std::optional<int> first_misread_layer(const Path& path, const Network& network) {
  const std::vector<WeightCounts> counts = weight_counts(network);
  const std::vector<Bytes> boundaries = layer_boundaries(counts);
  const Bytes size = darknet_layer_bytes(path).value_or(0);
  std::ifstream file(path, std::ios::binary);
  file.seekg(std::ssize(header_of(path)));
  for (int index = 0; index < network.layer_count() && boundaries[index + 1] <= size; ++index) {
    if (has_negative_variance(read_layer(file, network.layers[index], counts[index]))) return index;
  }
  return std::nullopt;
}

int read_darknet_weights(const Path& path, const Network& network, Weights& weights, std::optional<int> only_first) {
  ensure(weights.layers.size() == network.layers.size(), "the weights fit the network");
  const Location where = {path.string()};
  const std::vector<WeightCounts> counts = weight_counts(network);
  const std::vector<Bytes> boundaries = layer_boundaries(counts);

  // The size is judged before the blocks are read, so that a wrong file costs no memory however large it is.
  std::error_code error;
  const auto size = static_cast<Bytes>(std::filesystem::file_size(path, error));
  std::ifstream file;
  if (!error) file.open(path, std::ios::binary);
  if (!error && !file) error.assign(errno, std::generic_category());
  if (error) {
    throw InputError(where, fmt::format("cannot read the weights file: {}", error.message()),
                     error == std::errc::permission_denied ? "Check the file's permissions." : "Check the path.");
  }
  std::string start(std::min(size, long_header), '\0');
  file.read(start.data(), std::ssize(start));

  const Bytes header = header_size(start, size, boundaries);
  const std::string sizes = fmt::format("it has {} bytes, and this model's weights take {}", with_thousands(size),
                                        with_thousands((header > 0 ? header : long_header) + boundaries.back()));
  if (header == 0) throw not_weights(where, start, sizes);
  const int covered = only_first ? *only_first : layers_covered(network, boundaries, size - header, where, sizes);

  std::vector<LayerWeights> layers;
  file.seekg(header);
  for (int index = 0; index < covered; ++index) {
    layers.push_back(read_layer(file, network.layers[index], counts[index]));
    if (!version_of(start) && std::holds_alternative<Connected>(network.layers[index].operation))
      transpose(layers.back());
    if (!file) throw InputError(where, "the file could not be read to its end", "Is it still being written or copied?");
    check_values(layers.back(), network.describe(index), where);
  }
  std::ranges::move(layers, weights.layers.begin());
  weights.images_seen = images_seen_in(start.substr(0, header));
  return covered;
}

std::optional<int64_t> classes_in_darknet_weights(const Path& path, const Network& network) {
  const auto size_with = [&](int64_t classes) -> std::optional<Bytes> {
    const std::optional<Network> other = with_classes(network, classes);
    return other ? std::optional(layer_boundaries(weight_counts(*other)).back()) : std::nullopt;
  };
  std::error_code unreadable;
  const auto size = static_cast<Bytes>(std::filesystem::file_size(path, unreadable));
  const auto one = size_with(1);
  const auto two = size_with(2);
  if (unreadable || !one || !two || *two <= *one) return std::nullopt;
  for (const Bytes header : {long_header, short_header}) {
    const int64_t classes = 1 + (size - header - *one) / (*two - *one);
    if (classes >= 1 && classes <= 1 << 20 && size_with(classes) == size - header) return classes;
  }
  return std::nullopt;
}

void write_darknet_weights(const Path& path, const Network& network, const Weights& weights) {
  write_file(path, pieces_of(network, weights, network.layer_count(), weights.images_seen));
}

uint32_t darknet_weights_checksum(const Network& network, const Weights& weights) {
  return checksum_of(pieces_of(network, weights, network.layer_count(), weights.images_seen));
}

void write_partial_darknet_weights(const Path& path, const Network& network, const Weights& weights, int layers) {
  if (layers < 1 || layers > weights.layers.size()) {
    throw InputError(
        fmt::format("cannot keep the first {} layers of a model that has {}", layers, weights.layers.size()),
        fmt::format("Give a count from 1 to {}.", weights.layers.size()));
  }
  write_file(path, pieces_of(network, weights, layers, 0));
}

}  // namespace snugnet
