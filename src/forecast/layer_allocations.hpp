#pragma once

#include "forecast/cudnn_workspace.hpp"
#include "step/step.hpp"

namespace snugnet {

/// One cudaMalloc of Darknet's.
struct Allocation {
  enum class Kind : uint8_t {
    weights,
    updates,  // and the rest of the optimiser's state
    // These grow with the image, and are made anew by a resize.
    output,
    delta,
    saved,  // the input of batch norm or of an activation
    other_activation,
    // These belong to the network, not to a layer.
    input,
    workspace,
  };

  Kind kind{};
  Bytes bytes = 0;

  Role role() const;
  bool grows_with_image() const { return kind >= Kind::output; }
};

/// What decides a layer's allocations, beside the layer itself.
struct Making {
  DarknetRun run;
  int64_t images = 1;
  bool trained = true;  // false in inference and in frozen layers, except in pjreddie's Darknet
  bool adam = false;
  bool resizing = false;
};

/// In the order in which AlexeyAB's Darknet makes them.
std::vector<Allocation> layer_allocations(const OutlineLayer& layer, const LayerShapes& shapes, const Making& making);

/// All layers share one workspace, as large as the largest of these. `limit` is as in CudnnWorkspace.
Bytes layer_workspace(const OutlineLayer& layer, const LayerShapes& shapes, const Making& making,
                      const CudnnWorkspace& cudnn, Bytes limit);

/// The values that training changes.
int64_t layer_parameters(const OutlineLayer& layer, const LayerShapes& shapes);

}  // namespace snugnet
