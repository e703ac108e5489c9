#pragma once

#include <functional>

#include "backend/cuda/nccl.hpp"
#include "runtime/backend.hpp"

// Turns calls into CUDA graphs.
namespace snugnet::cuda {

/// Queues one call.
using Launch = std::function<void(const Call&, cudaStream_t)>;

/// Runs what `queue` puts on the stream, and on any that branch off it.
Program capture(cudaStream_t stream, const std::function<void()>& queue);

/// A captured routine's graph has a branch for each stream, and one for any exchanges. Another is queued call by call.
Program run_in_streams(const Routine& routine, const Addresses& addresses, cudaStream_t stream, const Launch& launch,
                       std::span<const Exchange> exchanges = {}, const Nccl* nccl = nullptr);

/// As Backend::compile_timed.
Program capture_timed(const Routine& routine, cudaStream_t stream, const Launch& launch, std::span<double> seconds);

/// Runs a program that queues its work on the stream, and waits for it.
double seconds_of(const Program& program, cudaStream_t stream);

}  // namespace snugnet::cuda
