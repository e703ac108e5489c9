#pragma once

#include "job/device_context.hpp"

namespace snugnet {

struct TinyRun {
  double first_loss = 0;
  double loss = 0;
  int64_t iterations = 0;
  std::string precision;
};

/// Trains a tiny detector on generated shapes for a moment, by the same way as any run.
TinyRun train_tiny_model(DeviceContext context);

}  // namespace snugnet
