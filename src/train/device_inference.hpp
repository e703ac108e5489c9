#pragma once

#include "runtime/executor.hpp"
#include "tasks/inference.hpp"

namespace snugnet {

/// Runs a step's inference pass, on the weights that are in the arena.
class DeviceInference final : public Inference {
 public:
  /// Both must outlive this object.
  DeviceInference(Executor& executor, Workers& workers);

 private:
  std::span<uint8_t> pixels(int64_t image) const override;
  std::span<const float> outputs(int64_t image) const override;
  void infer() override;

  Executor& executor_;
  const InferencePass& pass_;
  Memory images_;
  Memory outputs_;
};

}  // namespace snugnet
