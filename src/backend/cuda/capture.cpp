#include "backend/cuda/capture.hpp"

#include <map>

namespace snugnet::cuda {
namespace {

constexpr std::string_view doing = "capturing a graph";

Owned<cudaEvent_t> mark(cudaStream_t stream) {
  Owned<cudaEvent_t> event = create_event();
  check(cudaEventRecord(event.get(), stream), doing);
  return event;
}

}  // namespace

Owned<cudaStream_t> create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return {stream, cudaStreamDestroy};
}

Owned<cudaEvent_t> create_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | flags), "creating an event");
  return {event, cudaEventDestroy};
}

Owned<cudaGraphExec_t> capture(const Routine& routine, cudaStream_t stream,
                               const std::function<void(const Call&, cudaStream_t)>& launch) {
  const Owned<cudaStream_t> outbound = create_stream();
  const Owned<cudaStream_t> inbound = create_stream();
  std::map<BufferId, Owned<cudaEvent_t>> transfers;  // by their destination
  const auto add = [&](const Call& call) {
    if (call.timing == Timing::in_order) return launch(call, stream);
    const auto& copy = std::get<kernel::Copy>(call.kernel);
    if (call.timing == Timing::finish)
      return check(cudaStreamWaitEvent(stream, transfers.at(copy.to.buffer).get()), doing);
    cudaStream_t side = (copy.to_host ? outbound : inbound).get();
    check(cudaStreamWaitEvent(side, mark(stream).get()), doing);
    launch(call, side);
    transfers.emplace(copy.to.buffer, mark(side));
  };

  // Relaxed, because cuDNN may load a kernel's code on its first launch.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), doing);
  cudaGraph_t graph = nullptr;
  try {
    for (const Call& call : routine.calls) add(call);
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), doing);
  const Owned<cudaGraph_t> owned_graph = {graph, cudaGraphDestroy};
  cudaGraphExec_t instance = nullptr;
  check(cudaGraphInstantiate(&instance, graph), "preparing a graph");
  return {instance, cudaGraphExecDestroy};
}

}  // namespace snugnet::cuda
