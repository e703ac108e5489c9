#include <gmock/gmock.h>

#include "api/project.hpp"
#include "base/bytes.hpp"
#include "cards/cards.hpp"
#include "support/devices.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

Options within(Options options, Bytes memory) {
  options.memory = memory;
  return options;
}

class MemoryOption : public OnEachDevice {};
RUN_ON_EACH_DEVICE(MemoryOption);

TEST_P(MemoryOption, AtTheFloorGivesTheSameFileInLessMemory) {
  const Project project(8, 2);
  const Options options =
      repeatable_on(GetParam(), {{"max_batches", "3"}, {"width", "192"}, {"height", "192"}, {"subdivisions", "2"}});
  const TrainResult free = train(project.request(), options);
  const std::string expected = read_file(free.weights, "weights");

  const Options tight = within(options, plan(project.model(), options).floor_bytes);
  const PlanResult planned = plan(project.model(), tight);
  const TrainResult pressed = train(project.request(), tight);
  EXPECT_TRUE(read_file(pressed.weights, "weights") == expected);
  EXPECT_LT(pressed.allocated_bytes, free.allocated_bytes);
  EXPECT_EQ(pressed.allocated_bytes, planned.allocated_bytes);
  EXPECT_LE(pressed.device_bytes, planned.device_bytes);
  EXPECT_LE(planned.device_bytes_high, tight.memory);
  EXPECT_GT(planned.slowdown, 1);
}

class BelowTheFloor : public ::testing::Test {
 protected:
  PlanResult plan_with(Bytes memory, decltype(Options::overrides) overrides = {}) const {
    overrides.insert(overrides.begin(), {{"batch", "8"}, {"width", "192"}, {"height", "192"}});
    return plan(project.model(), within(repeatable_on("cpu", overrides), memory));
  }

  Project project{1, 1};
  Bytes floor = plan_with(gibibyte).floor_bytes;
};

TEST_F(BelowTheFloor, TheAdviceNamesTheLayerAndSubdivisionsThatFit) {
  const PlanResult refused = plan_with(floor - 1);
  EXPECT_FALSE(refused.fits);
  EXPECT_EQ(refused.subdivisions, 1);
  EXPECT_THAT(refused.advice,
              AllOf(HasSubstr(format_bytes(floor)), HasSubstr("net.cfg:"), HasSubstr("--set subdivisions=2 fits")));
  EXPECT_TRUE(plan_with(floor - 1, {{"subdivisions", "2"}}).fits);
}

TEST_F(BelowTheFloor, TheAdviceNamesASizeWhereNoSubdivisionsAreEnough) {
  const Bytes budget = plan_with(gibibyte, {{"subdivisions", "8"}}).floor_bytes - 1;
  EXPECT_THAT(plan_with(budget).advice, HasSubstr("--set width=64 --set height=64 fits"));
  EXPECT_TRUE(plan_with(budget, {{"width", "64"}, {"height", "64"}}).fits);
  EXPECT_FALSE(plan_with(budget, {{"width", "96"}, {"height", "96"}}).fits);
}

TEST_F(BelowTheFloor, AutoRaisesSubdivisionsOnlyAsFarAsItMust) {
  EXPECT_EQ(plan_with(floor, {{"subdivisions", "auto"}}).subdivisions, 1);
  const PlanResult raised = plan_with(floor / 3, {{"subdivisions", "auto"}});
  EXPECT_TRUE(raised.fits);
  EXPECT_EQ(raised.subdivisions, 4);
  EXPECT_EQ(raised.batch, 8);
}

TEST(CardOption, FitsYolov4AtAllItsSizesIntoThreeGibibytes) {
  SKIP_WITHOUT_SHARED("cfg/alexeyab/yolov4.cfg");
  const PlanResult result = plan(shared_folder() / "cfg/alexeyab/yolov4.cfg",
                                 {.memory = 3 * gibibyte, .host_memory = 8 * gibibyte, .card = "h100"});
  EXPECT_TRUE(result.fits);
  EXPECT_EQ(result.width, 896);
  EXPECT_EQ(result.batch / result.subdivisions, 8);
  EXPECT_LE(result.device_bytes_high, 3 * gibibyte);
  EXPECT_LT(result.slowdown, 1.3);
}

TEST(CardOption, UsesEveryFateNearTheFloorOfYolov4) {
  SKIP_WITHOUT_SHARED("cfg/alexeyab/yolov4.cfg");
  const PlanResult result =
      plan(shared_folder() / "cfg/alexeyab/yolov4.cfg",
           {.memory = 900 * mebibyte, .host_memory = 8 * gibibyte, .card = "h100", .overrides = {{"random", "0"}}});
  for (const char* fate : {"kept", "recomputed", "offloaded"}) {
    EXPECT_THAT(result.tensors, ::testing::Contains(::testing::Field(&TensorPlan::fate, fate)));
  }
}

TEST(CardOption, GivesNoSlowerPlanForMoreMemory) {
  SKIP_WITHOUT_SHARED("cfg/alexeyab/yolov4-tiny.cfg");
  const Path file = shared_folder() / "cfg/alexeyab/yolov4-tiny.cfg";
  Options options = {.host_memory = 8 * gibibyte, .card = "t4", .overrides = {{"batch", "16"}, {"subdivisions", "1"}}};
  // Across the untiled floor, where tiles, the optimiser's state and the fused kernels all change sides.
  const Bytes middle = plan(file, options).untiled_floor_bytes;
  double least = HUGE_VAL;
  for (Bytes more = -12 * mebibyte; more <= 48 * mebibyte; more += 6 * mebibyte) {
    options.memory = middle + more;
    const double slowdown = plan(file, options).slowdown;
    EXPECT_LE(slowdown, std::exchange(least, slowdown)) << "in " << *options.memory / mebibyte << " MiB";
  }
}

TEST(CardOption, IsJustAboveWhatAnH200Showed) {
  SKIP_WITHOUT_SHARED("cfg/alexeyab/yolov4.cfg");
  struct Run {
    std::string model, side, batch, precision;
    Bytes mebibytes;
  };
  for (const auto& [model, side, batch, precision, mebibytes] : {
           Run{"yolov4", "608", "8", "bf16", 4270},
           Run{"yolov4", "608", "8", "fp16", 4642},
           Run{"yolov7", "640", "8", "bf16", 3580},
           Run{"yolov3", "416", "16", "bf16", 3256},
           Run{"yolov3", "608", "4", "fp32", 3428},
           Run{"yolov4-tiny", "416", "64", "bf16", 2078},
           Run{"yolov4-tiny", "416", "64", "fp16", 2118},
           Run{"csresnext50-panet-spp", "416", "16", "bf16", 3828},
           Run{"efficientnet_b0", "224", "128", "bf16", 3232},
       }) {
    Options options = {.card = "h200"};
    options.precision = precision;
    options.overrides = {{"width", side}, {"height", side}, {"batch", batch}, {"subdivisions", "1"}, {"random", "0"}};
    const Bytes forecast = plan(shared_folder() / "cfg/alexeyab" / (model + ".cfg"), options).device_bytes;
    EXPECT_GE(forecast, mebibytes * mebibyte) << model << " in " << precision;
    EXPECT_LE(forecast, mebibytes * mebibyte * 102 / 100) << model << " in " << precision;
  }
}

TEST(CardOption, IsJustAboveWhatAnH100ShowedAtRandomSizes) {
  SKIP_WITHOUT_SHARED("cfg/alexeyab/yolov4.cfg");
  constexpr Bytes measured = 8384 * mebibyte;
  const Options options = {.card = "h100 80gb", .overrides = {{"batch", "8"}, {"subdivisions", "1"}, {"random", "1"}}};
  const Bytes forecast = plan(shared_folder() / "cfg/alexeyab/yolov4.cfg", options).device_bytes;
  EXPECT_GE(forecast, measured);
  EXPECT_LE(forecast, measured * 102 / 100);
}

TEST(CardOption, OffloadsNothingOnAJetsonAndLeavesRoomForTheHost) {
  const Project project(1, 1);
  Options options = {.card = "RTX 3050 Ti Laptop", .overrides = {{"batch", "64"}, {"width", "512"}, {"height", "512"}}};
  const auto at_the_floor = [&] {
    return plan(project.model(), within(options, plan(project.model(), options).floor_bytes));
  };
  ASSERT_GT(at_the_floor().offloaded_bytes, 0);
  options.card = "Jetson Orin Nano 8GB";
  EXPECT_EQ(at_the_floor().offloaded_bytes, 0);
  const PlanResult roomy = plan(project.model(), options);
  EXPECT_LT(roomy.budget_bytes + roomy.host_bytes, find_card(*options.card).usable_bytes);
}

TEST(CardOption, LeavesRoomOnAJetsonForDarknetsNeedOnTheHost) {
  const Project project(1, 1);
  const auto forecast_on = [&](const char* card) {
    return plan_darknet(
        {.model = project.model()},
        {.card = card, .overrides = {{"batch", "256"}, {"subdivisions", "256"}, {"width", "608"}, {"height", "608"}}});
  };
  EXPECT_TRUE(forecast_on("MX570").fits);
  const DarknetResult shared = forecast_on("Jetson Orin Nano 4GB");
  EXPECT_LT(shared.device_bytes_high, shared.budget_bytes);
  EXPECT_FALSE(shared.fits);
  EXPECT_THAT(shared.reasons, ::testing::Contains(HasSubstr("the same memory")));
}

TEST(CardOption, CountsTheWorkspaceAsUnplannedToo) {
  const PlanResult result = plan(Project("batchnorm-ciou").model(), {.card = "h200"});
  EXPECT_LT(result.allocated_bytes, result.unplanned_bytes);
}

TEST(CardOption, SaysWhenACardIsTooOldAndNeverTrains) {
  const Project project(1, 1);
  std::string warnings;
  const Options options = {.card = "K80 12GB", .warn = [&](const std::string& warning) { warnings += warning; }};
  EXPECT_EQ(plan(project.model(), options).precision, "fp32");
  EXPECT_THAT(warnings, HasSubstr("too old for this build"));
  EXPECT_THAT(message_of([&] { train(project.request(), options); }), HasSubstr("Leave out --card"));
}

}  // namespace
}  // namespace snugnet::testing
