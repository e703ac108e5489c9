#pragma once

#include <optional>

#include "job/job.hpp"

namespace snugnet {

struct BenchmarkSettings {
  uint64_t seed = 0;
  std::optional<int64_t> iterations;  // these two as in BenchRequest
  bool breakdown = false;
};

/// Starts a training job, and times it at its largest size on generated images.
BenchResult run_benchmark(Job& job, const BenchmarkSettings& settings);

}  // namespace snugnet
