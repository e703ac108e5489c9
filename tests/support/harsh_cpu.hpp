#pragma once

#include <cstring>

#include "plan/liveness.hpp"
#include "support/wrapped_backend.hpp"

namespace snugnet::testing {

/// The CPU as a device that offloads, and that takes every liberty that a plan allows: it does each transfer at its
/// start or at its finish, and fills each buffer with NaNs after its last use.
class HarshCpu final : public WrappedBackend {
 public:
  using WrappedBackend::WrappedBackend;

  /// Call before compiling.
  void expect(const Step& step, Timing transfers_at) {
    step_ = step;
    transfers_at_ = transfers_at;
  }

  Bytes workspace_per_image = 0;  // added to each convolution's, to make slices worth having

  std::vector<Engine> engines(const Kernel& kernel) override {
    std::vector<Engine> engines = WrappedBackend::engines(kernel);
    if (const auto* convolve = std::get_if<kernel::Convolve>(&kernel))
      engines.front().workspace += workspace_per_image * convolve->x.images;
    return engines;
  }
  Speeds speeds(DataType /*precision*/) const override { return {1e10, 1e9, 2e7, 1e-6, 1, true}; }

  Program compile(const Routine& routine, const Addresses& addresses) override {
    std::vector<std::vector<Program>> moments(routine.calls.size());
    for (size_t time = 0; time < routine.calls.size(); ++time) {
      Call call = routine.calls[time];
      const Timing timing = std::exchange(call.timing, Timing::in_order);
      if (timing == Timing::in_order || timing == transfers_at_)
        moments[time].push_back(WrappedBackend::compile({"", {call}}, addresses));
    }
    for (const Space space : {Space::device, Space::host}) {
      const Liveness liveness(step_, routine, space);
      for (size_t index = 0; index < liveness.buffers.size(); ++index) {
        const Buffer& buffer = step_.buffers[index_of(liveness.buffers[index])];
        if (buffer.lifetime == Lifetime::output) continue;
        moments[liveness.lifespans[index].last].emplace_back(
            [start = addresses.of({liveness.buffers[index]}), bytes = buffer.bytes] {
              std::memset(start, 0xFF, bytes);
            });
      }
    }
    return [moments] {
      for (const auto& moment : moments) {
        for (const Program& program : moment) program();
      }
    };
  }

 private:
  Step step_;
  Timing transfers_at_ = Timing::start;
};

}  // namespace snugnet::testing
