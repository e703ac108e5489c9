#include "backend/cuda/nccl.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <cstdlib>

namespace snugnet::cuda {
namespace {

// Most users need no NCCL, so it is found at run time, and the little that we use of it is declared here.

struct UniqueId {
  std::array<char, 128> bytes;
};

constexpr int nccl_float = 7;

int nccl_operation(ReduceOp how) { return how == ReduceOp::sum ? 0 : how == ReduceOp::max ? 2 : 4; }

template <class Result = int, class... Arguments>
Result call(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) {
    throw Error("several GPUs need NCCL, and libnccl.so.2 cannot be loaded",
                fmt::format("Install it, as with `pip install nvidia-nccl-cu{}`, or add its folder to LD_LIBRARY_PATH.",
                            CUDART_VERSION / 1000));
  }
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

template <class... Arguments>
void checked_call(const char* name, Arguments... arguments) {
  const int status = call(name, arguments...);
  if (status == 0) return;
  throw Error(fmt::format("NCCL failed in {}: {}", name, call<const char*>("ncclGetErrorString", status)),
              "Each rank needs a GPU of its own. With NCCL_DEBUG=WARN in the environment, NCCL says more.");
}

void* connect(Team& team) {
  // Or it would connect, and take memory, at the first use of each of its algorithms.
  setenv("NCCL_RUNTIME_CONNECT", "0", 0);
  // Each channel takes memory, and a multiprocessor from the backward pass that runs beside it.
  setenv("NCCL_MAX_NCHANNELS", "8", 0);
  UniqueId id = {};
  if (team.rank().leads()) checked_call("ncclGetUniqueId", &id);
  void* communicator = nullptr;
  checked_call("ncclCommInitRank", &communicator, team.rank().count, team.from_leader(id), team.rank().index);
  return communicator;
}

}  // namespace

// Aborting, unlike destroying, never waits for a rank that has died.
Nccl::Nccl(Team& team) : communicator_(connect(team), [](void* communicator) { call("ncclCommAbort", communicator); }) {
  // Its kernels are loaded, and their stack is set aside, at their first launch.
  constexpr std::string_view doing = "trying NCCL";
  constexpr size_t count = 1 << 20;
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(float)), doing);
  const Owned<void*> scratch = {memory, cudaFree};
  const Owned<cudaStream_t> stream = create_stream();
  for (const ReduceOp how : {ReduceOp::sum, ReduceOp::mean, ReduceOp::max}) {
    for (const size_t length : {size_t{1}, count}) all_reduce(static_cast<float*>(memory), length, how, stream.get());
  }
  check(cudaStreamSynchronize(stream.get()), doing);
}

void Nccl::all_reduce(float* values, size_t count, ReduceOp how, cudaStream_t stream) const {
  checked_call("ncclAllReduce", values, values, count, nccl_float, nccl_operation(how), communicator_.get(), stream);
}

void Nccl::queue(const Exchange& exchange, const Addresses& addresses, cudaStream_t stream) const {
  checked_call("ncclGroupStart");
  for (const auto& [values, how] : exchange.vectors)
    all_reduce(addresses.of<float>(values), values.elements(), how, stream);
  checked_call("ncclGroupEnd");
}

}  // namespace snugnet::cuda
