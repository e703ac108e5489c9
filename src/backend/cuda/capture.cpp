#include "backend/cuda/capture.hpp"

#include <algorithm>
#include <map>

#include "runtime/ordering.hpp"

namespace snugnet::cuda {
namespace {

constexpr std::string_view doing = "capturing a graph";

double seconds_between(const Owned<cudaEvent_t>& start, const Owned<cudaEvent_t>& end) {
  float milliseconds = 0;
  check(cudaEventSynchronize(end.get()), "running");
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "timing");
  return milliseconds / 1e3;
}

}  // namespace

Program capture(cudaStream_t stream, const std::function<void()>& queue) {
  // Relaxed, because cuDNN may load a kernel's code on its first launch.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), doing);
  cudaGraph_t graph = nullptr;
  try {
    queue();
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), doing);
  const Owned<cudaGraph_t> owned_graph = {graph, cudaGraphDestroy};
  cudaGraphExec_t instance = nullptr;
  check(cudaGraphInstantiate(&instance, graph, cudaGraphInstantiateFlagUseNodePriority), "preparing a graph");
  return [owned = std::shared_ptr<CUgraphExec_st>(instance, cudaGraphExecDestroy), stream] {
    check(cudaGraphLaunch(owned.get(), stream), "starting a graph");
  };
}

Program run_in_streams(const Routine& routine, const Addresses& addresses, cudaStream_t stream, const Launch& launch,
                       std::span<const Exchange> all_exchanges, const Nccl* nccl) {
  const std::vector<Turn> turns = order_in_streams(routine, addresses);
  using Stream = std::shared_ptr<CUstream_st>;
  std::map<StreamId, Stream> branches;
  for (const Turn& turn : turns) {
    if (turn.stream != StreamId::main && !branches.contains(turn.stream))
      branches.emplace(turn.stream, create_stream());
  }
  const Stream to_ranks = create_stream(true);  // urgent, since the other cards wait for it
  const auto queue = [=, &routine, &addresses, exchanges = std::vector(all_exchanges.begin(), all_exchanges.end())] {
    const auto start = [&](const Exchange& exchange) {
      wait_for(mark(stream), to_ranks.get());
      if (branches.contains(StreamId::weights)) wait_for(mark(branches.at(StreamId::weights).get()), to_ranks.get());
      nccl->queue(exchange, addresses, to_ranks.get());
    };
    auto exchange = exchanges.begin();
    for (const auto& [id, branch] : branches) wait_for(mark(stream), branch.get());
    std::map<size_t, Owned<cudaEvent_t>> ends;
    for (size_t index = 0; index < turns.size(); ++index) {
      const Turn& turn = turns[index];
      cudaStream_t own = turn.stream == StreamId::main ? stream : branches.at(turn.stream).get();
      for (const size_t earlier : turn.after) wait_for(ends.at(earlier), own);
      launch(routine.calls[turn.call], own);
      if (turn.awaited) ends.emplace(index, mark(own));
      for (; exchange != exchanges.end() && exchange->after <= turn.call; ++exchange) start(*exchange);
    }
    if (!exchanges.empty()) wait_for(mark(to_ranks.get()), stream);
    for (const auto& [id, branch] : branches) wait_for(mark(branch.get()), stream);
  };
  return routine.captured ? capture(stream, queue) : queue;
}

Program capture_timed(const Routine& routine, cudaStream_t stream, const Launch& launch, std::span<double> seconds) {
  const auto events = std::make_shared<std::vector<Owned<cudaEvent_t>>>();
  std::generate_n(std::back_inserter(*events), routine.calls.size() + 2, [] { return create_event(cudaEventDefault); });
  const auto queue = [=, &routine] {
    const unsigned flags = routine.captured ? cudaEventRecordExternal : cudaEventRecordDefault;
    auto next = events->begin();
    const auto stamp = [&] { check(cudaEventRecordWithFlags((next++)->get(), stream, flags), "timing"); };
    stamp();
    for (const Call& call : routine.calls) {
      if (call.timing != Timing::finish) launch(call, stream);
      stamp();
    }
    stamp();
  };
  const Program graph = routine.captured ? capture(stream, queue) : queue;
  return [graph, events, seconds, stream] {
    graph();
    check(cudaStreamSynchronize(stream), "running");
    const auto interval = [&](size_t index) { return seconds_between((*events)[index], (*events)[index + 1]); };
    const double of_a_stamp = interval(seconds.size());
    for (size_t index = 0; index < seconds.size(); ++index)
      seconds[index] += std::max(interval(index) - of_a_stamp, 0.0);
  };
}

double seconds_of(const Program& program, cudaStream_t stream) {
  const Owned<cudaEvent_t> start = create_event(cudaEventDefault);
  const Owned<cudaEvent_t> end = create_event(cudaEventDefault);
  check(cudaEventRecord(start.get(), stream), "timing");
  program();
  check(cudaEventRecord(end.get(), stream), "timing");
  return seconds_between(start, end);
}

}  // namespace snugnet::cuda
