#include "formats/darknet/weights_origin.hpp"

#include <algorithm>
#include <array>

#include "formats/darknet/weights.hpp"
#include "graph/edits.hpp"

namespace snugnet {
namespace {

bool file_fits(const Path& file, const Network& network) {
  Weights weights = {ParameterValues(network.parameters.size())};
  try {
    read_darknet_weights(file, network, weights);
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// The size up to any later layer is linear in one layer's filters, so two counts give the one that the file may have.
std::optional<int64_t> filters_that_fit(const Path& file, Bytes size, const Network& network, int layer) {
  const TensorId node = network.layers[layer].first;
  const std::optional<ParameterId> weight = network.parameter_of(node, Parameter::Kind::weight);
  const int64_t own = weight ? network.parameters[*weight].shape.front() : 0;
  const std::optional<Network> doubled = weight ? with_outputs(network, node, 2 * own) : std::nullopt;
  if (!doubled) return std::nullopt;
  const std::vector<Bytes> ours = layer_boundaries(network);
  const std::vector<Bytes> larger = layer_boundaries(*doubled);
  for (size_t end = layer + 1; end < ours.size(); ++end) {
    const Bytes each = (larger[end] - ours[end]) / own;
    if (each <= 0 || (size - ours[end]) % each != 0) continue;
    const int64_t filters = own + (size - ours[end]) / each;
    const std::optional<Network> other = filters > 0 ? with_outputs(network, node, filters) : std::nullopt;
    if (other && file_fits(file, *other)) return filters;
  }
  return std::nullopt;
}

/// Whether the file would end between two layers if this one's window had another side.
bool other_window_fits(Bytes size, const Network& network, int layer) {
  const auto* convolution = network.get_if<Convolution>(network.layers[layer].first);
  const std::vector<ParameterId> own = network.parameters_of_layer(layer);
  if (convolution == nullptr || own.empty()) return false;
  const std::vector<Bytes> boundaries = layer_boundaries(network);
  const int64_t pixels = convolution->window.size.height * convolution->window.size.width;
  const Bytes for_each_pixel = network.parameters[own.front()].elements() / pixels * static_cast<Bytes>(sizeof(float));
  return std::ranges::any_of(std::array{1, 3, 5, 7}, [&](int64_t side) {
    const Bytes growth = (side * side - pixels) * for_each_pixel;
    return growth != 0 && std::binary_search(boundaries.begin() + layer + 1, boundaries.end(), size - growth);
  });
}

}  // namespace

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
  // A layer's weight follows its variances, so the last layer whose variances were sound may be the one.
  int suspect = 0;
  for (const Parameter& parameter : network.parameters) {
    if (parameter.is_statistic() && parameter.layer < *misread) suspect = parameter.layer;
  }
  return Parting{suspect};
}

}  // namespace snugnet
