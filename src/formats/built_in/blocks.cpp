#include "formats/built_in/blocks.hpp"

#include <algorithm>

namespace snugnet::built_in {
namespace {

Window square_window(int64_t size, int64_t stride) {
  const int64_t half = size / 2;
  return {{size, size}, {stride, stride}, {half, half, half, half}};
}

std::vector<TensorId> tensors_of(std::initializer_list<Feature> features) {
  std::vector<TensorId> tensors(features.size());
  std::ranges::transform(features, tensors.begin(), &Feature::tensor);
  return tensors;
}

}  // namespace

Feature Blocks::conv(Feature x, const Conv& conv, const std::string& name, const std::string& norm_name) {
  builder_.begin_layer(name, origin_, learning);
  const Convolution convolution = {conv.filters, square_window(conv.size, conv.stride),
                                   conv.depthwise ? conv.filters : 1, norm_name.empty()};
  TensorId y = builder_.add(convolution, {x.tensor}, name);
  if (!norm_name.empty()) y = builder_.add(batch_norm, {y}, norm_name);
  if (conv.activation != Activation::linear) y = builder_.add(Nonlinearity{conv.activation}, {y});
  builder_.end_layer();
  return {y, conv.filters};
}

Feature Blocks::max_pool(Feature x, int64_t size, int64_t stride) {
  return apply(MaxPool{square_window(size, stride)}, {x});
}

Feature Blocks::concat(std::initializer_list<Feature> parts) {
  int64_t channels = 0;
  for (const Feature& part : parts) channels += part.channels;
  return {add(Concat{}, tensors_of(parts)), channels};
}

Feature Blocks::apply(const Operation& operation, std::initializer_list<Feature> inputs) {
  return {add(operation, tensors_of(inputs)), std::rbegin(inputs)->channels};
}

Feature Blocks::linear(Feature x, int64_t outputs, const std::string& name) {
  return {add(Linear{outputs}, {x.tensor}, name), outputs};
}

TensorId Blocks::add(const Operation& operation, std::vector<TensorId> inputs, const std::string& name) {
  builder_.begin_layer(name_of(operation), origin_, learning);
  const TensorId y = builder_.add(operation, std::move(inputs), name);
  builder_.end_layer();
  return y;
}

}  // namespace snugnet::built_in
