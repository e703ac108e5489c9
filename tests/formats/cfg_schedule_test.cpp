#include <fmt/core.h>

#include "formats/darknet/cfg.hpp"
#include "formats/darknet/cfg_editor.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

std::string model_with(std::string_view schedule) {
  return fmt::format("[net]\nwidth=8\nheight=8\nchannels=1\n{}\n[conv]\n[softmax]\n", schedule);
}

Recipe recipe_of(std::string_view schedule, const std::vector<Override>& overrides) {
  return parse_darknet_cfg(model_with(schedule), "net.cfg", overrides,
                           [](const std::string& text) { ADD_FAILURE() << text; })
      .recipe;
}

/// The burn-in, and then the steps.
std::vector<int64_t> course(std::string_view lines, const std::vector<Override>& overrides) {
  const Schedule schedule = recipe_of(fmt::format("policy=steps\n{}", lines), overrides).schedule;
  std::vector<int64_t> marks = {schedule.burn_in};
  for (const Schedule::Drop& drop : schedule.drops) marks.push_back(drop.iteration);
  return marks;
}

using ::testing::ElementsAre;
constexpr std::string_view usual = "max_batches=6000\nburn_in=1000\nsteps=4800,5400\nscales=.1,.1";

TEST(ScaledSchedule, KeepsItsProportionsUnlessItIsSetToo) {
  EXPECT_THAT(course(usual, {}), ElementsAre(1000, 4800, 5400));
  EXPECT_THAT(course(usual, {{"max_batches", "600"}}), ElementsAre(100, 480, 540));
  EXPECT_THAT(course(usual, {{"max_batches", "600"}, {"burn_in", "7"}}), ElementsAre(7, 480, 540));
  EXPECT_THAT(course(usual, {{"steps", "1,2"}, {"max_batches", "600"}}), ElementsAre(100, 1, 2));
}

TEST(ScaledSchedule, AWarmUpNeitherGrowsNorVanishes) {
  EXPECT_THAT(course(usual, {{"max_batches", "60000"}}), ElementsAre(1000, 48000, 54000));
  constexpr std::string_view stock = "max_batches=500000\nburn_in=1000\nsteps=400000,450000\nscales=.1,.1";
  EXPECT_THAT(course(stock, {{"max_batches", "400"}}), ElementsAre(40, 320, 360));
  EXPECT_THAT(course(stock, {{"max_batches", "20000"}}), ElementsAre(1000, 16000, 18000));
  EXPECT_THAT(course("max_batches=40000\nsteps=-1,100,20000\nscales=.1,10,.1", {{"max_batches", "400"}}),
              ElementsAre(0, 0, 40, 200));
}

TEST(ScaledSchedule, FitsTheRunEvenIfTheFilesOwnLengthIsWrongOrMissing) {
  for (const char* length : {"", "max_batches=3"}) {
    const std::string lines = fmt::format("{}\nburn_in=1000\nsteps=4800,5400\nscales=.1,.1", length);
    EXPECT_THAT(course(lines, {{"max_batches", "200"}}), ElementsAre(20, 160, 180));
    EXPECT_THAT(course(lines, {{"max_batches", "12000"}}), ElementsAre(1000, 4800, 5400));
  }
}

TEST(ScaledSchedule, EveryPolicyHasTheSameRateAtTheSameShareOfTheRun) {
  for (const char* policy : {"step\nstep=2000\nscale=.1", "exp\ngamma=.999", "sigmoid\ngamma=.002\nstep=3000",
                             "sgdr\nsgdr_cycle=1000", "poly"}) {
    const std::string lines = fmt::format("max_batches=6000\npolicy={}", policy);
    const Recipe shorter = recipe_of(lines, {{"max_batches", "60"}});
    EXPECT_NEAR(shorter.schedule.rate_at(45, 0) / recipe_of(lines, {}).schedule.rate_at(4500, 0), 1, 1e-9) << policy;
  }
}

TEST(ScaledSchedule, RunningStatisticsKeepUpWithARunThatIsCutShort) {
  const auto momentum = [](const char* own, const std::vector<Override>& overrides) {
    const std::string text = model_with(fmt::format("{}\n[batchnorm]", own));
    return parse_darknet_cfg(text, "net.cfg", overrides, [](const std::string&) {})
        .network.get_if<BatchNorm>(0)
        ->momentum;
  };
  EXPECT_EQ(momentum("max_batches=6000", {{"max_batches", "400"}}), 0.05F);
  EXPECT_EQ(momentum("max_batches=6000", {{"max_batches", "4"}}), 0.1F);
  EXPECT_EQ(momentum("max_batches=6000", {{"max_batches", "2000"}}), 0.01F);
  EXPECT_EQ(momentum("max_batches=6000\nbatch=8\nsubdivisions=8", {{"max_batches", "400"}}), 0.01F);
  EXPECT_EQ(momentum("max_batches=6000", {{"max_batches", "400"}, {"bn_momentum", "0.02"}}), 0.02F);
  EXPECT_EQ(momentum("max_batches=3", {{"max_batches", "1"}}), 0.01F);
}

TEST(ScaledSchedule, IsWhatAnEditedFileSays) {
  const std::vector<Override> shorter = {{"max_batches", "600"}};
  EXPECT_THAT(edit_darknet_cfg(model_with(fmt::format("policy=steps\n{}", usual)), "net.cfg", shorter),
              says("max_batches=600\nburn_in=100\nsteps=480,540\n"));
}

}  // namespace
}  // namespace snugnet::testing
