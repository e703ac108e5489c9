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

/// How a layer's kernel is drawn before training.
struct Start {
  enum class Kind : uint8_t {
    by_fan_in,  // Darknet's: uniform, up to the root of 2 / fan-in
    uniform,    // up to `size`, either way
    normal,     // with a deviation of `size`
    constant,
  };

  Kind kind = Kind::by_fan_in;
  float size = 0;
};

struct Layer {
  Operation operation;
  std::vector<TensorId> inputs;  // all earlier than this layer
  float learning_rate_scale = 1;
  Location origin;
  std::optional<int> shares_with;  // the earlier layer whose weights it uses, having none of its own
  std::optional<float> decay;      // in place of the optimiser's
  Start start;
};

/// What the network is given for each intensity, which runs from 0 to 1.
struct InputScaling {
  float gain = 1;
  float offset = 0;
  bool standardised = false;  // before that, each channel of each image is brought to mean 0 and deviation 1

  bool operator==(const InputScaling&) const = default;
};

struct Network {
  Shape input;
  std::vector<Layer> layers;
  InputScaling scaling;

  int layer_count() const { return static_cast<int>(layers.size()); }

  /// "layer 12 (convolution)".
  std::string describe(int layer) const;

  /// The indices of the heads. Only a detector has more than one.
  std::vector<int> heads() const;

  /// The class count of the heads, or 0 if there is none.
  int64_t classes() const { return heads().empty() ? 0 : classes_of(heads().back()); }
  int64_t classes_of(int head) const;
  /// That of the heads. There must be one.
  Task task() const { return *task_of(layers[heads().back()].operation); }
  /// The last layer, which must be of this kind.
  template <class Head>
  const Head& head() const {
    return std::get<Head>(layers.back().operation);
  }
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

/// The convolution or connected layer that gives a head its values, if there is one.
std::optional<int> output_layer_of(const Network& network, int head);

/// The filters of a convolution, or the outputs of a connected layer. Null for any other operation.
int64_t* outputs_of(Operation& operation);

/// Whether every layer fits its inputs at the network's own size.
bool has_valid_shapes(const Network& network);

/// The same network for another count of classes, or of joints. Nothing if no layer's outputs follow from it.
std::optional<Network> with_classes(Network network, int64_t classes);

/// A sentence that names the nearest smaller and larger inputs that work. Empty if there are none.
std::string offer_nearest_sizes(Size input, const std::function<bool(Size)>& works);

}  // namespace snugnet
