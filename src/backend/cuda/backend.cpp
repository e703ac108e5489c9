#include "runtime/backend.hpp"

#include "backend/cuda/capture.hpp"
#include "backend/cuda/card.hpp"
#include "backend/cuda/convolution.hpp"
#include "base/overloaded.hpp"
#include "cards/card_costs.hpp"
#include "runtime/nvml.hpp"

namespace snugnet::cuda {
namespace {

class EventFence final : public Fence {
 public:
  explicit EventFence(cudaStream_t stream) : stream_(stream) {}

  void record() override { check(cudaEventRecord(event_.get(), stream_), "recording an event"); }
  void wait() override { check(cudaEventSynchronize(event_.get()), "running"); }

 private:
  cudaStream_t stream_;
  Owned<cudaEvent_t> event_ =
      create_event(cudaEventDisableTiming | cudaEventBlockingSync);  // sleeping leaves the core to the image loader
};

/// A build for older cards runs here too, but with their instructions.
Chip current_chip(const Card& card) {
  Chip chip = chip_of(card);
  chip.tensor_capability = std::min(chip.tensor_capability, compiled_capability());
  return chip;
}

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const BackendSettings& settings)
      : index_(settings.device_index),
        card_(open_card(index_, settings.guest)),
        chip_(current_chip(card_)),
        pci_address_(pci_address(index_)),
        stream_(create_stream(true)),
        convolutions_(card_, chip_, settings) {}

  Device device() const override { return card_device(card_, fmt::format("cuda:{}", index_)); }
  Target target(DataType precision) const override {
    Target target = card_target(card_, chip_, precision);
    if (convolutions_.only_direct()) target.fuses = {};
    return target;
  }
  Speeds speeds(DataType precision) const override { return card_speeds(card_, precision); }

  /// Without NVML's figure, whatever has gone from the card since it was opened is taken for ours. On an
  /// integrated GPU that would be all that any program takes of the computer's memory, so there only arenas count.
  Bytes used_bytes() const override {
    const std::optional<Bytes> measured = process_memory(pci_address_.c_str());
    if (measured) return *measured;
    if (card_.integrated) return card_.context_bytes + *arena_bytes_;
    return std::max(card_.context_bytes, card_.usable_bytes - free_on(card_));
  }

  bool estimates_use() const override { return !card_.integrated && !process_memory(pci_address_.c_str()); }

  Crowd crowd() const override {
    const Bytes held = std::max<Bytes>(card_.total_bytes - capacity_bytes(), 0);
    if (card_.integrated) return {held, "the system and other programs, since this GPU shares the computer's memory"};
    return {held, describe(nvml_card_at(pci_address_).value_or(NvmlCard{}).holders)};
  }

  std::string libraries() const override {
    const size_t cudnn = cudnnGetVersion();
    return fmt::format("CUDA {}.{}, cuDNN {}.{}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, cudnn / 10000,
                       cudnn / 100 % 100, cudnn % 100);
  }

  Bytes capacity_bytes() const override { return used_bytes() + free_on(card_); }
  Bytes overhead_bytes(int64_t calls) const override { return used_bytes() + late_.bytes(calls); }

  Memory allocate_arena(Bytes bytes) override {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes), fmt::format("taking {}", format_bytes(bytes)));
    *arena_bytes_ += bytes;
    Memory arena(static_cast<std::byte*>(data), [bytes, all = arena_bytes_](std::byte* memory) {
      cudaFree(memory);
      *all -= bytes;
    });
    check(cudaMemsetAsync(data, 0, bytes, stream_.get()), "clearing the arena");
    inbox_emptied_ = mark(stream_.get());
    return arena;
  }

  Memory allocate_pinned(Bytes bytes) override {
    void* data = nullptr;
    if (cudaMallocHost(&data, bytes) != cudaSuccess) {
      cudaGetLastError();  // or the next launch would report it
      throw NoPinnedMemory(fmt::format("the system refused {} of pinned host memory", format_bytes(bytes)));
    }
    return {static_cast<std::byte*>(data), [](std::byte* memory) { cudaFreeHost(memory); }};
  }

  void copy(void* to, const void* from, Bytes bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()), "copying");
  }

  void copy_through(void* inbox, void* to, const void* from, Bytes bytes) override {
    wait_for(inbox_emptied_, upload_stream_.get());
    check(cudaMemcpyAsync(inbox, from, bytes, cudaMemcpyDefault, upload_stream_.get()), "copying");
    wait_for(mark(upload_stream_.get()), stream_.get());
    copy(to, inbox, bytes);
    inbox_emptied_ = mark(stream_.get());
  }

  std::unique_ptr<Fence> make_fence() override { return std::make_unique<EventFence>(stream_.get()); }

  void cross(std::span<const Crossing> crossings) override { launch(crossings, stream_.get()); }

  /// By events, since the default stream cannot be captured, and ours has priority over its branches.
  void in_stream(void* stream, const std::function<void()>& work) override {
    check(cudaSetDevice(index_), "choosing the GPU");  // the caller's thread may be new to it
    auto* callers = static_cast<cudaStream_t>(stream);
    wait_for(mark(callers), stream_.get());
    work();
    wait_for(mark(stream_.get()), callers);
  }

  std::vector<Engine> engines(const Kernel& kernel) override {
    late_.expect(kernel);
    const Overloaded price = {[&](const kernel::Convolve& call) { return convolutions_.engines(call); },
                              [&](const auto& call) {
                                return std::vector<Engine>{{0, workspace_bytes(call, card_.multiprocessors)}};
                              }};
    return std::visit(price, kernel);
  }

  Program compile(const Routine& routine, const Addresses& addresses) override {
    return compile_shared(routine, addresses, {});
  }

  void join(Team& team) override { nccl_ = std::make_unique<Nccl>(team); }

  Program compile_shared(const Routine& routine, const Addresses& addresses,
                         std::span<const Exchange> exchanges) override {
    for (const Call& call : routine.calls) {
      const auto* convolve = std::get_if<kernel::Convolve>(&call.kernel);
      if (convolve != nullptr && call.engine == 0)
        convolutions_.tune(*convolve, frame_of(call, addresses, stream_.get()));
    }
    convolutions_.save_timings();
    return run_in_streams(routine, addresses, stream_.get(), launcher(addresses), exchanges, nccl_.get());
  }

  Program compile_timed(const Routine& routine, const Addresses& addresses, std::span<double> seconds) override {
    return capture_timed(routine, stream_.get(), launcher(addresses), seconds);
  }

 private:
  Frame frame_of(const Call& call, const Addresses& addresses, cudaStream_t stream) const {
    return {addresses, addresses.of(call.workspace), stream, chip_};
  }

  Launch launcher(const Addresses& addresses) const {
    return [this, &addresses](const Call& call, cudaStream_t stream) {
      const Frame frame = frame_of(call, addresses, stream);
      std::visit(
          Overloaded{[&](const kernel::Convolve& convolve) { convolutions_.launch(convolve, call.engine, frame); },
                     [&](const auto& kind) { launch(kind, frame); }},
          call.kernel);
    };
  }

  int index_;
  Card card_;
  Chip chip_;
  std::string pci_address_;
  Owned<cudaStream_t> stream_;
  Owned<cudaStream_t> upload_stream_ = create_stream();
  Owned<cudaEvent_t> inbox_emptied_ = create_event();
  Convolutions convolutions_;
  LateDriverMemory late_;
  std::shared_ptr<Bytes> arena_bytes_ = std::make_shared<Bytes>();
  std::unique_ptr<Nccl> nccl_;
};

}  // namespace
}  // namespace snugnet::cuda

snugnet::Backend* snugnet::snugnet_create_backend(const BackendSettings& settings) {
  return new cuda::CudaBackend(settings);
}
