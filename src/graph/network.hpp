#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "graph/operations.hpp"

namespace snugnet {

/// A tensor is named after the index of the layer that computes it.
using TensorId = int;
inline constexpr TensorId network_input = -1;

struct Layer {
  Operation operation;
  std::vector<TensorId> inputs;  // all earlier than this layer
  float learning_rate_scale = 1;
  Location origin;
};

struct Network {
  Shape input;
  std::vector<Layer> layers;

  int layer_count() const { return static_cast<int>(layers.size()); }

  /// "layer 12 (convolution)".
  std::string describe(int layer) const;

  /// The indices of the YOLO heads.
  std::vector<int> heads() const;

  /// The class count of the heads, or 0 if there is none.
  int64_t classes() const;
};

/// One value for each tensor of a network, its input included.
template <class Value>
class PerTensor {
 public:
  explicit PerTensor(const Network& network) : values_(network.layers.size() + 1) {}

  decltype(auto) operator[](TensorId tensor) { return values_[tensor + 1]; }
  decltype(auto) operator[](TensorId tensor) const { return values_[tensor + 1]; }

  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

 private:
  std::vector<Value> values_;
};

using Shapes = PerTensor<Shape>;

/// Every tensor's shape for an input of this size. If a layer does not fit its inputs, throws an InputError that
/// points at the layer and, where the size is to blame, offers the nearest sizes that work.
Shapes infer_shapes(const Network& network, Size input);
inline Shapes infer_shapes(const Network& network) { return infer_shapes(network, network.input.size()); }

/// A sentence that names the nearest smaller and larger inputs that work. Empty if there are none.
std::string offer_nearest_sizes(Size input, const std::function<bool(Size)>& works);

}  // namespace snugnet
