#pragma once

#include <functional>
#include <memory>

#include "backend/cuda/check.hpp"
#include "step/step.hpp"

namespace snugnet::cuda {

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

Owned<cudaStream_t> create_stream();
Owned<cudaEvent_t> create_event(unsigned flags = 0);

/// Turns a routine into a CUDA graph. `launch(call, stream)` queues one call. Transfers branch off the kernels' chain,
/// in one line for each direction of the link.
Owned<cudaGraphExec_t> capture(const Routine& routine, cudaStream_t stream,
                               const std::function<void(const Call&, cudaStream_t)>& launch);

}  // namespace snugnet::cuda
