#include "runtime/backend.hpp"

#include <array>

#include "backend/cuda/check.hpp"
#include "backend/cuda/convolution.hpp"
#include "backend/cuda/process_memory.hpp"
#include "base/overloaded.hpp"

namespace snugnet::cuda {
namespace {

constexpr Bytes allocation_unit = 2 * mebibyte;

// What the driver takes between planning and the end of the rehearsal, for kernels' code and for captured graphs.
constexpr Bytes late_code_bytes = 48 * mebibyte;
constexpr Bytes graph_bytes_per_call = 16 * kibibyte;

/// Stands in where NVML gives no figure. The H100's was measured; smaller cards have smaller contexts.
constexpr Bytes assumed_context_bytes = 290 * mebibyte;

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

void check_device_exists(int index) {
  int count = 0;
  int driver = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  cudaDriverGetVersion(&driver);
  if (driver == 0) throw NoSuchDevice("no NVIDIA driver is installed", "Install one, or use --device cpu.");
  if (status == cudaErrorInsufficientDriver) {
    throw NoSuchDevice(fmt::format("the NVIDIA driver supports CUDA {}.{}, but this build needs CUDA {}", driver / 1000,
                                   driver % 1000 / 10, CUDART_VERSION / 1000),
                       "Update the driver, or build with an older toolkit.");
  }
  if (status == cudaErrorNoDevice) {
    throw NoSuchDevice("the NVIDIA driver sees no GPU",
                       "Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --device cpu.");
  }
  check(status, "looking for a GPU");
  if (index >= count) {
    throw InputError(fmt::format("there is no cuda:{}", index),
                     fmt::format("The last GPU here is cuda:{}.", count - 1));
  }
}

cudaDeviceProp open_device(int index) {
  check_device_exists(index);
  check(cudaSetDevice(index), "opening the GPU");
  // The default stack, times every thread that the card can hold, is 250 MiB on an H100. The driver raises the limit
  // again as far as a kernel needs.
  check(cudaDeviceSetLimit(cudaLimitStackSize, 0), "opening the GPU");
  check_kernels_load();
  cudaDeviceProp properties;
  check(cudaGetDeviceProperties(&properties, index), "opening the GPU");
  return properties;
}

Bytes free_on_card() {
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  return static_cast<Bytes>(free);
}

Owned<cudaStream_t> create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return {stream, cudaStreamDestroy};
}

class EventFence final : public Fence {
 public:
  explicit EventFence(cudaStream_t stream) : stream_(stream) {
    cudaEvent_t event = nullptr;
    // Sleeping rather than spinning leaves the core to the image loader.
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync), "creating an event");
    event_.reset(event);
  }

  void record() override { check(cudaEventRecord(event_.get(), stream_), "recording an event"); }
  void wait() override { check(cudaEventSynchronize(event_.get()), "running"); }

 private:
  cudaStream_t stream_;
  Owned<cudaEvent_t> event_ = {nullptr, cudaEventDestroy};
};

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const BackendSettings& settings)
      : index_(settings.device_index),
        card_(open_device(index_)),
        free_at_start_(free_on_card()),
        stream_(create_stream()),
        convolutions_(stream_.get(), settings.deterministic) {
    check(cudaDeviceGetPCIBusId(pci_address_.data(), pci_address_.size(), index_), "opening the GPU");
  }

  Device device() const override {
    const DataType best = card_.major >= 8 ? DataType::bf16 : card_.major == 7 ? DataType::fp16 : DataType::fp32;
    return {fmt::format("cuda:{}", index_), card_.name, best};
  }

  Target target(DataType precision) const override {
    if (precision == DataType::bf16 && card_.major < 8) {
      throw InputError(fmt::format("the {} has no bf16", card_.name), "Use --precision fp16 or fp32.");
    }
    return {precision, 16 / size_of(precision), 256};  // tensor cores read 16 bytes of channels at once
  }

  Bytes used_bytes() const override {
    return process_memory(pci_address_.data())
        .value_or(assumed_context_bytes + std::max<Bytes>(free_at_start_ - free_on_card(), 0));
  }

  Bytes free_bytes() const override { return free_on_card(); }

  Footprint footprint(const Plan& plan) const override {
    Bytes late = late_code_bytes;
    for (const Routine& routine : plan.step.routines) late += std::ssize(routine.calls) * graph_bytes_per_call;
    const Bytes certain = used_bytes() + round_up(plan.arena_bytes, allocation_unit);
    return {certain + round_up(late, allocation_unit), certain + round_up(2 * late, allocation_unit)};
  }

  Memory allocate_arena(Bytes bytes) override {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes), fmt::format("taking {}", format_bytes(bytes)));
    Memory arena(static_cast<std::byte*>(data), [](std::byte* memory) { cudaFree(memory); });
    check(cudaMemsetAsync(data, 0, bytes, stream_.get()), "clearing the arena");
    return arena;
  }

  Memory allocate_staging(Bytes bytes) override {
    void* data = nullptr;
    if (const cudaError_t status = cudaMallocHost(&data, bytes); status != cudaSuccess) {
      throw Error(fmt::format("the system refused {} of pinned host memory: {}", format_bytes(bytes),
                              cudaGetErrorString(status)),
                  "This is the computer's memory, not the GPU's. Free some, or use a smaller mini-batch.");
    }
    return {static_cast<std::byte*>(data), [](std::byte* memory) { cudaFreeHost(memory); }};
  }

  void copy(void* to, const void* from, Bytes bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()), "copying");
  }

  std::unique_ptr<Fence> make_fence() override { return std::make_unique<EventFence>(stream_.get()); }

  std::vector<Engine> engines(const Kernel& kernel) override {
    const Overloaded price = {[&](const kernel::Convolve& call) { return convolutions_.engines(call); },
                              [&](const auto& call) {
                                return std::vector<Engine>{{0, workspace_bytes(call, card_.multiProcessorCount)}};
                              }};
    return std::visit(price, kernel);
  }

  Program compile(const Routine& routine, const Addresses& addresses) override {
    cudaStream_t stream = stream_.get();
    cudaGraphExec_t instance = nullptr;
    check(cudaGraphInstantiate(&instance, capture(routine, addresses).get()), "preparing a graph");
    const std::shared_ptr<CUgraphExec_st> graph(instance, cudaGraphExecDestroy);
    return [graph, stream] { check(cudaGraphLaunch(graph.get(), stream), "starting a graph"); };
  }

 private:
  Owned<cudaGraph_t> capture(const Routine& routine, const Addresses& addresses) {
    // Relaxed, because cuDNN may load a kernel's code on its first launch.
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeRelaxed), "capturing a graph");
    cudaGraph_t graph = nullptr;
    try {
      for (const Call& call : routine.calls) {
        const Frame frame = {addresses, addresses.of(call.workspace), stream_.get(), card_.multiProcessorCount};
        std::visit(
            Overloaded{[&](const kernel::Convolve& convolve) { convolutions_.launch(convolve, call.engine, frame); },
                       [&](const auto& kind) { launch(kind, frame); }},
            call.kernel);
      }
    } catch (...) {
      if (cudaStreamEndCapture(stream_.get(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
      throw;
    }
    check(cudaStreamEndCapture(stream_.get(), &graph), "capturing a graph");
    return {graph, cudaGraphDestroy};
  }

  int index_;
  cudaDeviceProp card_;
  Bytes free_at_start_;
  Owned<cudaStream_t> stream_;
  Convolutions convolutions_;
  std::array<char, 32> pci_address_ = {};
};

}  // namespace
}  // namespace snugnet::cuda

snugnet::Backend* snugnet::snugnet_create_backend(const BackendSettings& settings) {
  return new cuda::CudaBackend(settings);
}
