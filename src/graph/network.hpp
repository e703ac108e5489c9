#pragma once

// What a network computes, as plain data that belongs to no framework. A NetworkBuilder makes one.

#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "graph/operations.hpp"
#include "maths/batch_norm.hpp"

namespace snugnet {

/// A tensor is named after the index of the node that computes it.
using TensorId = int;
inline constexpr TensorId network_input = -1;

struct Node {
  Operation operation;
  std::vector<TensorId> inputs;         // all earlier than this node
  std::vector<ParameterId> parameters;  // in the order in which the operation states them
  int layer = 0;

  /// The inputs whose values it reads.
  std::span<const TensorId> reads() const;
};

/// Consecutive nodes that the model's author sees as one, such as a convolution with its batch norm and activation.
/// Messages, reports and random draws go by layer.
struct Layer {
  std::string kind;  // in its author's words
  Location origin;
  TensorId first = 0;
  TensorId output = 0;  // its last node
};

/// The network is given (intensity - mean) / deviation, where an intensity runs from 0 to 1.
struct InputScaling {
  // One value for all channels, or one for each.
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};
  bool standardised = false;  // before that, each channel of each image is brought to mean 0 and deviation 1

  ChannelLines lines() const;
  bool operator==(const InputScaling&) const = default;
};

struct Network {
  Shape input;  // parameters' shapes may follow from it, so change it through graph/edits.hpp
  InputScaling scaling;
  std::vector<Node> nodes;
  std::vector<Parameter> parameters;  // in the order of their first use
  std::vector<ParameterGroup> groups;
  std::vector<Layer> layers;

  int node_count() const { return static_cast<int>(nodes.size()); }
  int layer_count() const { return static_cast<int>(layers.size()); }

  /// "layer 12 (convolution)".
  std::string describe(int layer) const;

  /// The operation that computes a tensor, or null if it is of another kind.
  template <class Kind>
  const Kind* get_if(TensorId tensor) const {
    return tensor == network_input ? nullptr : std::get_if<Kind>(&nodes[tensor].operation);
  }

  /// Whether the tensor is a concat of one, and so only another name for that.
  bool is_alias(TensorId tensor) const { return get_if<Concat>(tensor) != nullptr && nodes[tensor].inputs.size() == 1; }

  std::optional<ParameterId> parameter_of(TensorId node, Parameter::Kind kind) const;
  /// Those that no earlier layer uses.
  std::vector<ParameterId> parameters_of_layer(int layer) const;

  /// Iteration 1, and each later one at which some parameters start to train.
  std::vector<int64_t> phases() const;

  /// The nodes that have a loss. There may be none.
  std::vector<TensorId> heads() const;
  /// The class count of the heads, or 0 if there is none.
  int64_t classes() const { return heads().empty() ? 0 : classes_of(heads().back()); }
  int64_t classes_of(TensorId head) const;
  /// The last node, which must be of this kind.
  template <class Head>
  const Head& head() const {
    return std::get<Head>(nodes.back().operation);
  }
};

/// One value for each tensor of a network, its input included.
template <class Value>
class PerTensor {
 public:
  explicit PerTensor(const Network& network) : values_(network.nodes.size() + 1) {}

  decltype(auto) operator[](TensorId tensor) { return values_[tensor + 1]; }
  decltype(auto) operator[](TensorId tensor) const { return values_[tensor + 1]; }

  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

 private:
  std::vector<Value> values_;
};

/// For each tensor that is read just once, the node that reads it.
PerTensor<std::optional<TensorId>> sole_readers(const Network& network);

/// The convolution or linear node that gives one of a head's inputs its values, if there is one.
std::optional<TensorId> source_of(const Network& network, TensorId head, int input = 0);

/// Whether the result of training depends on which images share a mini-batch.
bool uses_batch_norm(const Network& network);

/// How many values a gradient could change.
int64_t parameter_count(const Network& network);

/// The multiplications and additions that its convolutions and linear nodes do for one image.
int64_t operation_count(const Network& network);

}  // namespace snugnet
