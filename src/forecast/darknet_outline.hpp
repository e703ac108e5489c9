#pragma once

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "formats/darknet/cfg_overrides.hpp"
#include "formats/darknet/cfg_words.hpp"
#include "graph/shape.hpp"

namespace snugnet {

// A model file as far as it decides what Darknet allocates. Unlike a Network it keeps Darknet's quirks, and takes
// layers that Snugnet cannot train.

using cfg::LayerKind;

struct OutlineLayer {
  LayerKind kind{};
  Location origin;
  std::vector<int> sources;  // of `layers` or `from`

  int64_t channels = 0;  // of the output, where the file chooses them; for a head, those that it must be given
  int64_t groups = 1;
  Size window;
  Size stride;
  int64_t padding = 0;    // both sides together
  bool reversed = false;  // an upsample that shrinks, or a reorg that grows
  int64_t blur = 0;       // antialiasing: the side of a second, depthwise window, which takes over the stride

  bool batch_norm = false;
  bool smooth_activation = false;  // mish or swish, whose gradient needs their input
  bool binary = false;
  bool xnor = false;
  bool deformed = false;
  bool excited = false;
  bool shares_weights = false;

  enum class Weighting : uint8_t { none, each_source, each_channel };
  Weighting weighting = Weighting::none;  // of a shortcut

  int64_t target_values = 0;  // of a head, for one image
};

struct DarknetOutline {
  Shape input;
  int64_t mini_batch = 1;
  int64_t subdivisions = 1;
  float random = 0;      // as the last head gives it
  float net_random = 0;  // as [net] gives it, for pjreddie's classifier
  int64_t resize_step = 32;
  bool adam = false;
  bool scales_loss = false;
  int64_t optimized_memory = 0;
  Bytes workspace_limit = 0;  // under optimized_memory 2 and 3
  int frozen_layers = 0;      // those before the last stopbackward=1
  std::vector<OutlineLayer> layers;

  int64_t batch() const { return mini_batch * subdivisions; }
  bool is_detector() const;
};

/// The outline that comes back has valid shapes at its own size. Recurrent and contrastive layers are refused.
DarknetOutline parse_darknet_outline(std::string_view text, const std::string& name,
                                     std::span<const Override> overrides, const Warn& warn);

struct LayerShapes {
  Shape input;
  Shape output;
  Shape passed_on;  // the output, unless a blur follows
};

/// For each layer. Throws InputError where they do not meet.
std::vector<LayerShapes> outline_shapes(const DarknetOutline& outline, Size size);

}  // namespace snugnet
