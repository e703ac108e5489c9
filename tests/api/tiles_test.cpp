// Jobs whose single layers outgrow the budget.

#include <gmock/gmock.h>

#include "api/project.hpp"
#include "base/bytes.hpp"
#include "report/text.hpp"
#include "support/devices.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class LargeImages : public ::testing::Test {
 protected:
  Project project{1, 1};
  Options options = {.memory = 640 * mebibyte,
                     .host_memory = 8 * gibibyte,
                     .card = "h100",
                     .overrides = {{"batch", "2"}, {"subdivisions", "1"}, {"width", "4096"}, {"height", "4096"}}};
};

TEST_F(LargeImages, FitInTilesWithTheMiniBatchAsItWasWritten) {
  const PlanResult result = plan(project.model(), options);
  EXPECT_TRUE(result.fits);
  EXPECT_EQ(result.subdivisions, 1);
  EXPECT_LE(result.device_bytes_high, options.memory);
  EXPECT_GT(result.untiled_floor_bytes, options.memory);
  EXPECT_GT(result.link_bytes, 0);
  for (const TensorPlan& tensor : result.tensors) EXPECT_LE(tensor.bytes / tensor.tiles, result.tile_bytes);
  EXPECT_THAT(as_text(result), HasSubstr("in tiles of up to " + format_bytes(result.tile_bytes)));
}

TEST_F(LargeImages, NeedNoMoreOneAtATime) {
  const Bytes for_two = plan(project.model(), options).floor_bytes;
  options.overrides.emplace_back("batch", "1");
  EXPECT_LE(plan(project.model(), options).floor_bytes, for_two);
}

TEST_F(LargeImages, AreNotTiledWhereThereIsRoom) {
  options.memory = plan(project.model(), options).fastest_bytes;
  EXPECT_EQ(plan(project.model(), options).tile_bytes, 0);
}

TEST_F(LargeImages, AreTiledAtAnyBudgetOnceTheyOutgrowCudnn) {
  options.memory.reset();
  options.overrides = {{"batch", "1"}, {"subdivisions", "1"}, {"width", "16384"}, {"height", "16384"}};
  const PlanResult result = plan(project.model(), options);
  ASSERT_GT(result.budget_bytes, result.fastest_bytes);
  EXPECT_GT(result.tile_bytes, 0);
  EXPECT_LT(result.slowdown, 2);
}

TEST_F(LargeImages, AreRefusedUnderDeterministicWithTheReason) {
  const Bytes floor = plan(project.model(), options).floor_bytes;
  options.deterministic = true;
  const PlanResult result = plan(project.model(), options);
  EXPECT_FALSE(result.fits);
  EXPECT_EQ(result.floor_bytes, result.untiled_floor_bytes);
  EXPECT_THAT(result.advice, AllOf(HasSubstr(format_bytes(floor)), HasSubstr("--deterministic rules them out")));
}

TEST_F(LargeImages, AreRefusedForLackOfHostMemoryWithAnAmountThatWorks) {
  options.host_memory = 64 * kibibyte;  // too little even for the optimiser's state
  const PlanResult refused = plan(project.model(), options);
  ASSERT_FALSE(refused.fits);
  constexpr std::string_view lead = "with --host-memory ";
  ASSERT_THAT(refused.advice, HasSubstr(lead));
  options.host_memory = std::stoll(refused.advice.substr(refused.advice.find(lead) + lead.size())) * mebibyte;
  constexpr std::string_view floor = "down to ";
  options.memory = std::stoll(refused.advice.substr(refused.advice.find(floor) + floor.size())) * mebibyte;
  const PlanResult mended = plan(project.model(), options);
  EXPECT_TRUE(mended.fits);
  EXPECT_LE(mended.offloaded_bytes, options.host_memory);
}

class TrainingInTiles : public OnEachDevice {};
RUN_ON_EACH_DEVICE(TrainingInTiles);

TEST_P(TrainingInTiles, EndsWithTheUntiledWeightsButForRounding) {
  if (GetParam() == "cpu") GTEST_SKIP() << "the CPU has no other memory for tiles to go to";
  const Project project(8, 2);
  for (const char* precision : {"fp32", "bf16", "fp16"}) {
    SCOPED_TRACE(precision);
    Options options = repeatable_on(GetParam(), {{"max_batches", "2"},
                                                 {"batch", "2"},
                                                 {"subdivisions", "1"},
                                                 {"burn_in", "0"},
                                                 {"learning_rate", "1e-7"},
                                                 {"width", "1536"},
                                                 {"height", "1536"}});
    options.deterministic = false;
    options.precision = precision;
    if (precision == std::string("bf16") && !has(DataType::bf16)) continue;
    const ParameterValues expected = project.weights(train(project.request(), options).weights).values;
    options.overrides.emplace_back("learning_rate", "0");
    const ParameterValues start = project.weights(train(project.request(), options).weights).values;
    options.overrides.pop_back();

    const PlanResult roomy = plan(project.model(), options);
    options.memory = (2 * roomy.floor_bytes + roomy.untiled_floor_bytes) / 3;
    ASSERT_GT(plan(project.model(), options).tile_bytes, 0);
    const TrainResult tiled = train(project.request(), options);
    EXPECT_LE(tiled.device_bytes, options.memory);
    const ParameterValues found = project.weights(tiled.weights).values;
    double error = 0;
    double change = 0;
    for (size_t id = 0; id < found.size(); ++id) {
      if (found[id].size() <= 64) continue;  // running statistics move at any rate
      for (size_t index = 0; index < found[id].size(); ++index) {
        error += std::pow(found[id][index] - expected[id][index], 2);
        change += std::pow(start[id][index] - expected[id][index], 2);
      }
    }
    std::printf("%s: tiles change the update by %.1e of its length\n", precision, std::sqrt(error / change));
    EXPECT_LT(std::sqrt(error), 0.05 * std::sqrt(change));
  }
}

}  // namespace
}  // namespace snugnet::testing
