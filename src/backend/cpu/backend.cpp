#include "runtime/backend.hpp"

#include <fmt/core.h>
#include <omp.h>
#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "backend/cpu/convolution.hpp"
#include "backend/cpu/unfusing.hpp"
#include "backend/cpu/widening.hpp"
#include "base/host_memory.hpp"
#include "base/overloaded.hpp"
#include "base/stopwatch.hpp"

namespace snugnet::cpu {
namespace {

/// The CPU does its work as it is queued, so there is never anything to wait for.
class PassedFence final : public Fence {
 public:
  void record() override {}
  void wait() override {}
};

class CpuBackend final : public Backend {
 public:
  Device device() const override { return {"cpu", fmt::format("CPU, {} threads", omp_get_max_threads())}; }

  /// Fusion gains nothing here. But the 16-bit types are there to try what a GPU does, so they get it.
  Target target(DataType precision) const override {
    Target target = {precision, 1, cache_line};
    if (is_half(precision))
      target.fuses = [](const auto& problem) { return problem.is_depthwise() || problem.is_pointwise(); };
    return target;
  }

  std::string libraries() const override {
    const dnnl_version_t& version = *dnnl_version();
    return fmt::format("oneDNN {}.{}.{}", version.major, version.minor, version.patch);
  }

  Bytes used_bytes() const override { return arena_bytes_; }
  Bytes capacity_bytes() const override { return arena_bytes_ + available_host_memory(); }
  Bytes overhead_bytes(int64_t /*calls*/) const override { return 0; }

  /// One typical machine's, since only their ratio steers a plan. The host is the device, so there is no link.
  Speeds speeds(DataType /*precision*/) const override {
    return {.flops = 150e9, .memory_bytes_per_second = 20e9, .launch_seconds = 5e-6, .channel_tile = 16};
  }

  Memory allocate_arena(Bytes bytes) override {
    arena_bytes_ = bytes;
    return allocate_on_host(bytes);
  }
  Memory allocate_pinned(Bytes bytes) override { return allocate_on_host(bytes); }

  void copy(void* to, const void* from, Bytes bytes) override { std::memcpy(to, from, bytes); }
  std::unique_ptr<Fence> make_fence() override { return std::make_unique<PassedFence>(); }

  void cross(std::span<const Crossing> crossings) override {
    for (const Crossing& crossing : crossings) run(crossing);
  }

  std::vector<Engine> engines(const Kernel& kernel) override {
    return {{0, Unfusing(kernel, BufferId{0}, plain_workspace_bytes(kernel)).end()}};
  }

  Program compile(const Routine& routine, const Addresses& addresses) override {
    return [calls = compile_each(routine, addresses)] {
      for (const Program& call : calls) call();
    };
  }

  void join(Team& team) override {
    team_ = &team;
    if (std::getenv("OMP_NUM_THREADS") == nullptr)
      omp_set_num_threads(std::max(omp_get_max_threads() / team.rank().local_count, 1));
  }

  /// The cores that would exchange are the ones that compute, so nothing is gained by starting early.
  Program compile_shared(const Routine& routine, const Addresses& addresses,
                         std::span<const Exchange> exchanges) override {
    return [learn = compile(routine, addresses), all = std::vector(exchanges.begin(), exchanges.end()), &addresses,
            team = team_] {
      learn();
      for (const Exchange& exchange : all) {
        for (const auto& [values, how] : exchange.vectors)
          team->all_reduce({addresses.of<float>(values), static_cast<size_t>(values.elements())}, how);
      }
    };
  }

  Program compile_timed(const Routine& routine, const Addresses& addresses, std::span<double> seconds) override {
    return [calls = compile_each(routine, addresses), seconds] {
      for (size_t index = 0; index < calls.size(); ++index) {
        const Stopwatch stopwatch;
        calls[index]();
        seconds[index] += stopwatch.seconds();
      }
    };
  }

 private:
  Convolver& convolver(const kernel::Convolve& call) {
    return convolvers_.try_emplace(call.problem(), call.problem()).first->second;
  }

  /// For a fused kernel, the most that a part needs.
  Bytes plain_workspace_bytes(const Kernel& kernel) {
    const Unfusing unfusing(kernel, BufferId{0}, 0);
    Bytes most = 0;
    for (const Kernel& part : unfusing.parts())
      most = std::max(most, round_up(plain_workspace_bytes(part), cache_line));
    if (!unfusing.parts().empty()) return most;
    const Widening widening(kernel, BufferId::none);
    const Overloaded own_bytes = {[&](const kernel::Convolve& call) { return convolver(call).workspace_bytes(); },
                                  [](const auto& call) { return workspace_bytes(call); }};
    return widening.bytes() + std::visit(own_bytes, widening.kernel());
  }

  std::vector<Program> compile_each(const Routine& routine, const Addresses& addresses) {
    std::vector<Program> calls(routine.calls.size());
    std::ranges::transform(routine.calls, calls.begin(), [&](const Call& call) { return compile(call, addresses); });
    return calls;
  }

  Program compile(const Call& call, const Addresses& addresses) {
    if (call.timing == Timing::finish) return [] {};
    const Unfusing unfusing(call.kernel, call.workspace.buffer, plain_workspace_bytes(call.kernel));
    if (!unfusing.parts().empty()) {
      Routine parts;
      for (const Kernel& part : unfusing.parts()) parts.calls.push_back({.kernel = part, .workspace = call.workspace});
      return compile(parts, addresses);
    }
    const Widening widening(call.kernel, call.workspace.buffer);
    const Frame frame = {addresses, addresses.of(call.workspace) + widening.bytes()};
    const Overloaded bind = {[&](const kernel::Convolve& convolve) -> Program {
                               Convolver& chosen = convolver(convolve);
                               chosen.prepare();
                               return [&chosen, convolve, frame] { chosen.run(convolve, frame); };
                             },
                             [&](const auto& kind) -> Program {
                               if constexpr (requires { run(kind, frame); }) return [kind, frame] { run(kind, frame); };
                               return {};  // a fused one, which has been taken apart
                             }};
    Program wide = std::visit(bind, widening.kernel());
    if (widening.bytes() == 0) return wide;
    return [widening, wide = std::move(wide), &addresses] {
      widening.copy_in(addresses);
      wide();
      widening.copy_out(addresses);
    };
  }

  std::map<kernel::ConvolutionProblem, Convolver> convolvers_;
  Bytes arena_bytes_ = 0;
  Team* team_ = nullptr;
};

}  // namespace
}  // namespace snugnet::cpu

snugnet::Backend* snugnet::snugnet_create_backend(const BackendSettings&) { return new cpu::CpuBackend(); }
