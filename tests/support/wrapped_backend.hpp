#pragma once

#include "runtime/backend.hpp"

namespace snugnet::testing {

/// Passes everything on, so that a test need override only what is to misbehave.
class WrappedBackend : public Backend {
 public:
  explicit WrappedBackend(Backend& inner) : inner_(inner) {}

  Device device() const override { return inner_.device(); }
  Target target(DataType precision) const override { return inner_.target(precision); }
  Speeds speeds(DataType precision) const override { return inner_.speeds(precision); }
  std::vector<Engine> engines(const Kernel& kernel) override { return inner_.engines(kernel); }
  Bytes capacity_bytes() const override { return inner_.capacity_bytes(); }
  Bytes overhead_bytes(int64_t calls) const override { return inner_.overhead_bytes(calls); }
  Bytes used_bytes() const override { return inner_.used_bytes(); }
  std::string libraries() const override { return inner_.libraries(); }
  Memory allocate_arena(Bytes bytes) override { return inner_.allocate_arena(bytes); }
  Memory allocate_pinned(Bytes bytes) override { return inner_.allocate_pinned(bytes); }
  Program compile(const Routine& routine, const Addresses& addresses) override {
    return inner_.compile(routine, addresses);
  }
  void join(Team& team) override { inner_.join(team); }
  Program compile_shared(const Routine& routine, const Addresses& addresses,
                         std::span<const Exchange> exchanges) override {
    return inner_.compile_shared(routine, addresses, exchanges);
  }
  Program compile_timed(const Routine& routine, const Addresses& addresses, std::span<double> seconds) override {
    return inner_.compile_timed(routine, addresses, seconds);
  }
  void copy(void* to, const void* from, Bytes bytes) override { inner_.copy(to, from, bytes); }
  void cross(std::span<const Crossing> crossings) override { inner_.cross(crossings); }
  std::unique_ptr<Fence> make_fence() override { return inner_.make_fence(); }

 private:
  Backend& inner_;
};

}  // namespace snugnet::testing
