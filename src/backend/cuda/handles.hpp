#pragma once

#include <memory>

#include "backend/cuda/check.hpp"

// Owners of CUDA's streams and events.
namespace snugnet::cuda {

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

/// Where two streams both have blocks to start, an urgent one's go first.
inline Owned<cudaStream_t> create_stream(bool urgent = false) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, urgent ? -1 : 0), "creating a stream");
  return {stream, cudaStreamDestroy};
}

inline Owned<cudaEvent_t> create_event(unsigned flags = cudaEventDisableTiming) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return {event, cudaEventDestroy};
}

/// An event for all that the stream has queued so far.
inline Owned<cudaEvent_t> mark(cudaStream_t stream) {
  Owned<cudaEvent_t> event = create_event();
  check(cudaEventRecord(event.get(), stream), "recording an event");
  return event;
}

inline void wait_for(const Owned<cudaEvent_t>& event, cudaStream_t waiting) {
  check(cudaStreamWaitEvent(waiting, event.get()), "waiting for an event");
}

}  // namespace snugnet::cuda
