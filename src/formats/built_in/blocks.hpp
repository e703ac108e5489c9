#pragma once

#include "graph/builder.hpp"

namespace snugnet::built_in {

/// A tensor, and its channels.
struct Feature {
  TensorId tensor = network_input;
  int64_t channels = 3;
};

/// A square convolution that is padded to keep its input's size, but for the stride.
struct Conv {
  int64_t filters = 1;
  int64_t size = 1;
  int64_t stride = 1;
  Activation activation = Activation::linear;
  bool depthwise = false;
};

/// Adds layers under the names that PyTorch would give their parameters.
class Blocks {
 public:
  Blocks(NetworkBuilder& builder, Location origin) : builder_(builder), origin_(std::move(origin)) {}

  Learning learning;  // of the layers from now on
  BatchNorm batch_norm;

  int layer_count() const { return builder_.draft().layer_count(); }

  /// With a batch norm, or with a bias if `norm_name` is empty.
  Feature conv(Feature x, const Conv& conv, const std::string& name, const std::string& norm_name);
  Feature max_pool(Feature x, int64_t size, int64_t stride);
  Feature concat(std::initializer_list<Feature> parts);
  /// Any operation that keeps the channels of its last input.
  Feature apply(const Operation& operation, std::initializer_list<Feature> inputs);
  Feature linear(Feature x, int64_t outputs, const std::string& name);
  /// The layer's kind is the operation's name.
  TensorId add(const Operation& operation, std::vector<TensorId> inputs, const std::string& name = "");

 private:
  NetworkBuilder& builder_;
  Location origin_;
};

}  // namespace snugnet::built_in
