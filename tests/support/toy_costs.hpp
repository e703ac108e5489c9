#pragma once

#include "plan/costs.hpp"

namespace snugnet::testing {

/// A device on which tiny networks have real choices to make.
class ToyCosts final : public Costs {
 public:
  explicit ToyCosts(double link_bytes_per_second) : link_(link_bytes_per_second) {}

  std::vector<Engine> engines(const Kernel& kernel) override {
    const auto* convolve = std::get_if<kernel::Convolve>(&kernel);
    return convolve != nullptr ? std::vector<Engine>{{0, convolve->x.extent()}, {1, 64}} : std::vector<Engine>{{}};
  }
  Speeds speeds(DataType /*precision*/) const override { return {1e9, 2e8, link_, 1e-6}; }

 private:
  double link_;
};

}  // namespace snugnet::testing
