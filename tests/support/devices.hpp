#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "runtime/backend.hpp"

namespace snugnet::testing {

/// A test that runs on each backend. Where a device is absent it is skipped, unless SNUGNET_REQUIRE_GPU is set.
class OnEachDevice : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      backend_ = open_backend(GetParam(), {.deterministic = true});
    } catch (const NoSuchDevice& absent) {
      if (GetParam() == "cuda" && std::getenv("SNUGNET_REQUIRE_GPU") == nullptr) GTEST_SKIP() << absent.what();
      FAIL() << absent.what();
    }
  }

  Backend& backend() { return *backend_; }

  bool has(DataType precision) {
    return precision != DataType::bf16 || GetParam() == "cpu" || backend_->device().best_precision == DataType::bf16;
  }

 private:
  std::unique_ptr<Backend> backend_;
};

}  // namespace snugnet::testing

#define RUN_ON_EACH_DEVICE(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values("cpu", "cuda"), [](const auto& device) { return device.param; })
