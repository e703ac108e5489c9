#pragma once

// Turns the user's files and options into what the stages take. Not public.

#include <memory>

#include "api/snugnet.hpp"
#include "graph/weights.hpp"
#include "runtime/backend.hpp"

namespace snugnet {

/// Refuses a network without a head.
Model read_detector(const std::filesystem::path& file, const Options& options);

/// Refuses a partial file.
Weights read_whole_weights(const std::filesystem::path& file, const Network& network);

/// Whether the overrides hold subdivisions=auto, which read_detector leaves to the planner.
bool wants_auto_subdivisions(const Options& options);

/// For offloaded tensors and cached images together.
Bytes host_budget(const Options& options);

uint64_t choose_seed(const Options& options);
std::unique_ptr<Backend> choose_backend(const Options& options);
DataType choose_precision(const Options& options, const Device& device);

}  // namespace snugnet
