#pragma once

// The pinned host memory through which mini-batches reach the device.

#include <algorithm>

#include "step/step.hpp"

namespace snugnet {

/// Training keeps a ring of this many slots, each with one mini-batch.
inline constexpr int staging_slots = 4;

/// The first bytes of a slot. The targets and then the images follow.
struct SlotHeader {
  StepScalars scalars;
  float loss;
};

inline Bytes slot_bytes(const Step& step) {
  Bytes largest = 0;
  for (const TrainingPass& pass : step.training)
    largest = std::max(largest, pass.targets.extent() + pass.images.extent());
  return largest + static_cast<Bytes>(sizeof(SlotHeader));
}

/// The ring, and one batch of inference with its outputs.
inline Bytes staging_bytes(const Step& step) {
  return staging_slots * slot_bytes(step) + step.inference.images.extent() + step.inference.outputs.extent();
}

}  // namespace snugnet
