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
#include "formats/stored_values.hpp"

namespace snugnet {
namespace {

/// A layer's parameters, in the order of the file: the weight comes last, but in a connected layer after the bias.
std::vector<ParameterId> blocks_of(const Network& network, int layer) {
  std::vector<ParameterId> ids = network.parameters_of_layer(layer);
  const auto has_kind = [&](size_t index, Parameter::Kind kind) {
    return index < ids.size() && network.parameters[ids[index]].kind == kind;
  };
  if (!has_kind(0, Parameter::Kind::weight) || !has_kind(1, Parameter::Kind::bias)) return ids;
  const bool connected = network.get_if<Linear>(network.layers[layer].first) != nullptr;
  std::rotate(ids.begin(), ids.begin() + 1, connected ? ids.begin() + 2 : ids.end());
  return ids;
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
                   "If it is an archive, unpack it. Save PyTorch's weights as safetensors.");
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
std::vector<float> transposed(const std::vector<float>& by_input, size_t outputs) {
  std::vector<float> by_output(by_input.size());
  for (size_t index = 0; index < by_input.size(); ++index)
    by_output[index % outputs * (by_input.size() / outputs) + index / outputs] = by_input[index];
  return by_output;
}

std::vector<float> read_block(std::istream& file, const Parameter& parameter) {
  std::vector<float> values(parameter.elements());
  file.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(bytes_of(values).size()));
  return values;
}

/// The bytes of a file of the first layers. They point into the arguments.
std::vector<std::string_view> pieces_of(const Network& network, const Weights& weights, int layers,
                                        const uint64_t& images_seen) {
  static constexpr Version version = {0, 2, 5};
  std::vector<std::string_view> pieces = {bytes_of(version), bytes_of_one(images_seen)};
  for (int index = 0; index < layers; ++index) {
    for (const ParameterId id : blocks_of(network, index)) pieces.push_back(bytes_of(weights.values[id]));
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

std::optional<Bytes> darknet_layer_bytes(const Path& path) {
  const Bytes header = std::ssize(header_of(path));
  return header > 0 ? std::optional(static_cast<Bytes>(file_size(path)) - header) : std::nullopt;
}

uint64_t images_seen_by(const Path& path) { return images_seen_in(header_of(path)); }

std::optional<int> first_misread_layer(const Path& path, const Network& network) {
  const std::vector<Bytes> boundaries = layer_boundaries(network);
  const Bytes size = darknet_layer_bytes(path).value_or(0);
  std::ifstream file(path, std::ios::binary);
  file.seekg(std::ssize(header_of(path)));
  for (int index = 0; index < network.layer_count() && boundaries[index + 1] <= size; ++index) {
    for (const ParameterId id : blocks_of(network, index)) {
      if (is_negative_variance(network.parameters[id], read_block(file, network.parameters[id]))) return index;
    }
  }
  return std::nullopt;
}

int read_darknet_weights(const Path& path, const Network& network, Weights& weights, std::optional<int> only_first) {
  ensure(weights.values.size() == network.parameters.size(), "the weights fit the network");
  const Location where = {path.string()};
  const std::vector<Bytes> boundaries = layer_boundaries(network);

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

  std::vector<std::pair<ParameterId, std::vector<float>>> blocks;
  file.seekg(header);
  for (int layer = 0; layer < covered; ++layer) {
    for (const ParameterId id : blocks_of(network, layer)) {
      const Parameter& parameter = network.parameters[id];
      std::vector<float> values = read_block(file, parameter);
      if (!file)
        throw InputError(where, "the file could not be read to its end", "Is it still being written or copied?");
      check_stored_values(parameter, values, network.describe(layer), where);
      const bool by_input = !version_of(start) && parameter.shape.size() == 2;
      blocks.emplace_back(id, by_input ? transposed(values, parameter.shape.front()) : std::move(values));
    }
  }
  for (auto& [id, values] : blocks) weights.values[id] = std::move(values);
  weights.images_seen = images_seen_in(start.substr(0, header));
  return covered;
}

std::vector<Bytes> possible_layer_bytes(const Path& path) {
  std::error_code unreadable;
  const auto size = static_cast<Bytes>(std::filesystem::file_size(path, unreadable));
  return unreadable ? std::vector<Bytes>{} : std::vector{size - long_header, size - short_header};
}

void write_darknet_weights(const Path& path, const Network& network, const Weights& weights) {
  write_file(path, pieces_of(network, weights, network.layer_count(), weights.images_seen));
}

uint32_t darknet_weights_checksum(const Network& network, const Weights& weights) {
  return checksum_of(pieces_of(network, weights, network.layer_count(), weights.images_seen));
}

void write_partial_darknet_weights(const Path& path, const Network& network, const Weights& weights, int layers) {
  if (layers < 1 || layers > network.layer_count()) {
    throw InputError(
        fmt::format("cannot keep the first {} layers of a model that has {}", layers, network.layer_count()),
        fmt::format("Give a count from 1 to {}.", network.layer_count()));
  }
  write_file(path, pieces_of(network, weights, layers, 0));
}

}  // namespace snugnet
