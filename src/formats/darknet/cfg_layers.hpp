#pragma once

#include "formats/darknet/cfg_section.hpp"
#include "graph/builder.hpp"
#include "graph/recipe.hpp"

namespace snugnet::cfg {

inline constexpr Range window_extent = {1, 65536};
inline constexpr Range padding_extent = {0, 65536};

/// A model file, as far as it has been read.
struct ModelDraft {
  Section& net;
  const Warn& warn;
  NetworkBuilder builder;
  Recipe recipe;
  std::span<Section> unread;                     // the sections after the current one
  std::string_view net_kind = "detector's net";  // for check_foreign_keys(). A head may say otherwise

  const Network& network() const { return builder.draft(); }
  /// The current layer's.
  int index() const { return network().layer_count() - 1; }
  /// The last node, or at first the input.
  TensorId last() const { return network().node_count() - 1; }
  /// Adds a node that reads the last one.
  void append(const Operation& operation) { builder.add(operation, {last()}); }
};

/// Throws an InputError for a section that is not a layer of Snugnet's.
void check_is_layer(const Section& section);

/// Adds the section's nodes, as one layer. [cost] is none, but a part of the [softmax] before it.
void read_layer(Section& section, ModelDraft& model);

Size read_strides(Section& section, int64_t both);

/// The layers that `key` lists. A negative number counts back from layer `index`.
std::vector<int> read_sources(Section& section, std::string_view key, int index);

/// The refusal of a `share_index`.
InputError unfit_to_share(const Section& section, const Network& network, int owner);

}  // namespace snugnet::cfg
