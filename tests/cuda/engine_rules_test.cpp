#include "backend/cuda/engine_rules.hpp"

#include <gtest/gtest.h>

namespace snugnet::testing {
namespace {

using cuda::EngineRules;
using kernel::Direction;

bool allows_engine(const char* card, size_t cudnn, Direction direction, int64_t index) {
  return EngineRules{find_card(card), cudnn}.allow({index}, direction, DataType::bf16);
}

TEST(EngineRules, LeaveOutTheEnginesThatMakeIllegalAccessesOnBlackwell) {
  for (const auto& [direction, index] :
       {std::pair(Direction::forward, 58), {Direction::input_gradient, 63}, {Direction::weight_gradient, 63}}) {
    EXPECT_FALSE(allows_engine("RTX 5090", 92300, direction, index));
    EXPECT_FALSE(allows_engine("RTX 5060 Laptop", 92801, direction, index));
    EXPECT_TRUE(allows_engine("RTX 5090", 91900, direction, index));
    EXPECT_TRUE(allows_engine("RTX 4090", 92300, direction, index));
  }
  EXPECT_TRUE(allows_engine("RTX 5090", 92300, Direction::forward, 63));
  EXPECT_TRUE(allows_engine("RTX 5090", 92300, Direction::input_gradient, 58));
}

TEST(EngineRules, LeaveOutTheEngineThatVariesOnAmpereUntilItWasMended) {
  EXPECT_FALSE(allows_engine("RTX 3090", 92301, Direction::forward, 5));
  EXPECT_TRUE(allows_engine("RTX 3090", 92300, Direction::forward, 5));
  EXPECT_TRUE(allows_engine("RTX 3090", 92400, Direction::forward, 5));
  EXPECT_TRUE(allows_engine("H100", 92301, Direction::forward, 5));  // depthwise layers need it there
}

TEST(EngineRules, GiveTensorCoreEnginesOnlyToCardsThatHaveThem) {
  const auto allows = [](const char* card, bool tensor_cores) {
    return EngineRules{find_card(card), 91900}.allow({.tensor_cores = tensor_cores}, Direction::forward,
                                                     DataType::fp16);
  };
  EXPECT_TRUE(allows("T4", true));
  EXPECT_FALSE(allows("GTX 1660 Ti", true));
  EXPECT_TRUE(allows("GTX 1660 Ti", false));
}

TEST(EngineRules, KeepSumsWideAndUnderDeterministicRepeatable) {
  const auto allows = [](bool deterministic, DataType type, const cuda::EngineTraits& engine) {
    return EngineRules{find_card("H100"), 91900, deterministic}.allow(engine, Direction::weight_gradient, type);
  };
  EXPECT_FALSE(allows(false, DataType::bf16, {.narrows_sums = true}));
  EXPECT_FALSE(allows(false, DataType::fp32, {.narrows_inputs = true}));
  EXPECT_TRUE(allows(false, DataType::fp32, {.tensor_cores = true, .nondeterministic = true}));
  EXPECT_FALSE(allows(true, DataType::fp32, {.tensor_cores = true}));
  EXPECT_FALSE(allows(true, DataType::bf16, {.nondeterministic = true}));
  EXPECT_TRUE(allows(true, DataType::bf16, {.tensor_cores = true}));
}

}  // namespace
}  // namespace snugnet::testing
