#include "formats/darknet/weights_origin.hpp"

#include <algorithm>

#include <array>
#include "formats/darknet/weights.hpp"

namespace snugnet {
namespace {

bool file_fits(const Path& file, const Network& network) {
  Weights weights = {std::vector<LayerWeights>(network.layers.size())};
  try {
    read_darknet_weights(file, network, weights);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::optional<Network> with_filters(Network network, int layer, int64_t filters) {
  *outputs_of(network.layers[layer].operation) = filters;
  return has_valid_shapes(network) ? std::optional(std::move(network)) : std::nullopt;
}

/// The size up to any later layer is linear in one layer's filters, so two counts give the one that the file may have.
std::optional<int64_t> filters_that_fit(const Path& file, Bytes size, Network network, int layer) {
  const int64_t* own = outputs_of(network.layers[layer].operation);
  const std::optional<Network> doubled = own != nullptr ? with_filters(network, layer, 2 * *own) : std::nullopt;
  if (!doubled) return std::nullopt;
  const std::vector<Bytes> ours = layer_boundaries(weight_counts(network));
  const std::vector<Bytes> larger = layer_boundaries(weight_counts(*doubled));
  for (size_t end = layer + 1; end < ours.size(); ++end) {
    const Bytes each = (larger[end] - ours[end]) / *own;
    if (each <= 0 || (size - ours[end]) % each != 0) continue;
    const int64_t filters = *own + (size - ours[end]) / each;
    const std::optional<Network> other = filters > 0 ? with_filters(network, layer, filters) : std::nullopt;
    if (other && file_fits(file, *other)) return filters;
  }
  return std::nullopt;
}

/// Whether the file would end between two layers if this one's window had another side.
bool other_window_fits(Bytes size, const Network& network, int layer) {
  const auto* convolution = std::get_if<Convolution>(&network.layers[layer].operation);
  if (convolution == nullptr) return false;
  const std::vector<WeightCounts> counts = weight_counts(network);
  const std::vector<Bytes> boundaries = layer_boundaries(counts);
  const int64_t pixels = convolution->window.size.height * convolution->window.size.width;
  const Bytes for_each_pixel = counts[layer].kernel / pixels * static_cast<Bytes>(sizeof(float));
  return std::ranges::any_of(std::array{1, 3, 5, 7}, [&](int64_t side) {
    const Bytes growth = (side * side - pixels) * for_each_pixel;
    return growth != 0 && std::binary_search(boundaries.begin() + layer + 1, boundaries.end(), size - growth);
  });
}

}  // namespace

std::optional<Network> variant_for(const Path& weights, const Network& network) {
  Network recoloured = network;
  recoloured.input.channels = network.input.channels == 1 ? 3 : 1;
  for (const Network& colours : {network, recoloured}) {
    if (!has_valid_shapes(colours)) continue;
    const std::optional<int64_t> count = classes_in_darknet_weights(weights, colours);
    for (const std::optional<Network>& other :
         {std::optional(colours), count ? with_classes(colours, *count) : std::nullopt}) {
      if (other && file_fits(weights, *other)) return other;
    }
  }
  return std::nullopt;
}

std::optional<Parting> find_parting(const Path& weights, const Network& network) {
  constexpr int most_layers_searched = 1000;  // the time grows with the square
  const std::optional<Bytes> size = darknet_layer_bytes(weights);
  if (!size || network.layer_count() > most_layers_searched) return std::nullopt;
  const std::optional<int> misread = first_misread_layer(weights, network);
  for (int layer = 0; layer <= misread.value_or(network.layer_count() - 1); ++layer) {
    if (const auto filters = filters_that_fit(weights, *size, network, layer)) return Parting{layer, filters};
    if (!uses_batch_norm(network) && other_window_fits(*size, network, layer)) return Parting{layer};
  }
  if (!misread) return std::nullopt;
  // A layer's kernel follows its variances, so the last layer whose variances were sound may be the one.
  const std::vector<WeightCounts> counts = weight_counts(network);
  int suspect = std::max(*misread - 1, 0);
  while (suspect > 0 && counts[suspect].batch_norm == 0) --suspect;
  return Parting{suspect};
}

}  // namespace snugnet
