#pragma once

#include "forecast/replay.hpp"

namespace snugnet {

/// What a Darknet process will take. Device figures are as nvidia-smi shows them.
struct DarknetForecast {
  DarknetPeak peak;
  Bytes context_bytes = 0;
  Bytes device_bytes = 0;
  Bytes device_bytes_high = 0;  // with the hungriest workspace, and room for another driver's context
  Bytes workspace_bytes_high = 0;
  Bytes host_bytes = 0;  // resident
  Size largest_size;
  int64_t parameters = 0;
};

/// Throws InputError for a model that this Darknet cannot run.
DarknetForecast forecast_darknet(const DarknetOutline& outline, const DarknetRun& run, const Card& card);

}  // namespace snugnet
