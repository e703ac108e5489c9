#pragma once

// Darknet's names for layers and activations. The reader of models and the forecast of Darknet's memory share them.

#include <variant>

#include "formats/darknet/cfg_section.hpp"
#include "graph/operations.hpp"

namespace snugnet::cfg {

/// Named as their sections are.
enum class LayerKind : uint8_t {
  activation,
  avgpool,
  batchnorm,
  connected,
  convolutional,
  cost,
  crop,
  deconvolutional,
  detection,
  dropout,
  empty,
  gaussian_yolo,
  implicit,
  l2norm,
  local,
  local_avgpool,
  logistic,
  lrn,
  maxpool,
  region,
  reorg,
  reorg3d,
  route,
  sam,
  scale_channels,
  shortcut,
  softmax,
  upsample,
  yolo,
};

std::string_view name_of(LayerKind kind);

/// Nothing for a recurrent, contrastive or segmentation layer, and for a section that is none of Darknet's.
std::optional<LayerKind> kind_of(const Section& section);

/// Whether any of Darknet's forks has a layer of this name.
bool is_darknet_layer(const Section& section);

/// The refusal of a section that is no layer, with the nearest name that is, or else `otherwise`.
InputError unknown_section(const Section& section, std::string_view otherwise);

/// Darknet counts the two ways to normalise a pixel's channels among its activations.
using AnyActivation = std::variant<Activation, NormaliseChannels>;

AnyActivation read_activation(Section& section, Activation fallback);

}  // namespace snugnet::cfg
