#include "forecast/darknet_forecast.hpp"

#include <gmock/gmock.h>

#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

const std::string net = "[net]\nbatch=8\nsubdivisions=2\nwidth=320\nheight=320\nchannels=3\n";
const std::string leaky = "[convolutional]\nbatch_normalize=1\nfilters=32\nsize=3\npad=1\nactivation=leaky\n";
const std::string mish = "[convolutional]\nbatch_normalize=1\nfilters=32\nsize=3\npad=1\nactivation=mish\n";
const std::string head = "[convolutional]\nfilters=6\nactivation=linear\n[yolo]\nclasses=1\n";
const std::string detector = net + leaky + leaky + leaky + leaky + head;

/// One output of those convolutions, for the mini-batch of 4.
constexpr Bytes tensor = Bytes{4} * 32 * 320 * 320 * 4;

constexpr DarknetRun plain = {.build = Build::plain};
constexpr DarknetRun pjreddie = {Fork::pjreddie, Build::plain};

DarknetForecast forecast(const std::string& text, const DarknetRun& run = {},
                         const std::vector<Override>& overrides = {}, std::string_view card = "h100") {
  const Warn fail = [](const std::string& warning) { ADD_FAILURE() << warning; };
  return forecast_darknet(parse_darknet_outline(text, "net.cfg", overrides, fail), run, find_card(card));
}

/// How many tensors the first layer holds. Its weights are far less than one.
int64_t tensors_of(const std::string& layer, const DarknetRun& run) {
  return forecast(net + layer + head, run).peak.by_layer.front() / tensor;
}

Bytes bytes_for(Role role, const DarknetForecast& forecast) { return forecast.peak.by_role.at(role); }

TEST(DarknetForecast, AConvolutionHoldsItsOutputItsDeltaAndWhatItsGradientNeeds) {
  EXPECT_EQ(tensors_of("[convolutional]\nfilters=32\n", {}), 2);
  EXPECT_EQ(tensors_of(leaky, {}), 3);
  EXPECT_EQ(tensors_of(mish, {}), 4);
  EXPECT_EQ(tensors_of(leaky, plain), 4);
  EXPECT_EQ(tensors_of(leaky, {Fork::pjreddie, Build::cudnn}), 4);
}

TEST(DarknetForecast, SizesThatWouldOverflowDoNotFit) {
  std::string long_and_wide = net + "[convolutional]\nfilters=2147483647\n";
  for (int layer = 0; layer < 2000; ++layer) long_and_wide += "[activation]\n";
  EXPECT_THAT(message_of<DoesNotFit>([&] { forecast(long_and_wide); }), HasSubstr("petabytes"));

  const std::string grows = "[net]\nwidth=1\nheight=1\nchannels=1\nresize_step=65536\n[upsample]\nstride=65536\n";
  EXPECT_THAT(message_of<DoesNotFit>([&] { forecast(grows + head + "random=1\n", plain); }), HasSubstr("petabyte"));
}

TEST(DarknetForecast, AnFftBeyondAnyCardIsNeverPicked) {
  const std::string wide = "[convolutional]\nfilters=8000008\nsize=3\npad=1\n";
  const DarknetForecast huge = forecast(net + wide + wide, {Fork::hank}, {{"width", "200"}, {"height", "200"}});
  EXPECT_GT(huge.device_bytes, Bytes{8000008} * 8000008 * 9 * 4);
}

TEST(DarknetForecast, InferenceHoldsOneImagesOutputsButInPjreddiesFork) {
  EXPECT_EQ(forecast(detector, {.inference = true}).peak.by_layer.front() / (tensor / 4), 1);
  EXPECT_EQ(tensors_of(leaky, {Fork::pjreddie, Build::plain, true}), 4);
}

TEST(DarknetForecast, WithoutCudnnTheWorkspaceIsOneUnrolledImage) {
  EXPECT_NEAR(bytes_for(Role::workspace, forecast(detector, plain)), 320 * 320 * 3 * 3 * 32 * 4, 4);
}

TEST(DarknetForecast, OnlyTheMiniBatchCountsOnTheDeviceButTheBatchOnTheHost) {
  const DarknetForecast small = forecast(detector);
  const DarknetForecast large = forecast(detector, {}, {{"batch", "64"}, {"subdivisions", "16"}});
  EXPECT_EQ(large.device_bytes, small.device_bytes);
  EXPECT_GT(large.host_bytes, small.host_bytes + Bytes{2} * 56 * 3 * 320 * 320 * 4);
}

TEST(DarknetForecast, RandomTakesTheMemoryOfItsLargestSize) {
  const DarknetForecast drawn = forecast(detector, plain, {{"random", "1"}});
  const DarknetForecast fixed = forecast(detector, plain, {{"width", "480"}, {"height", "480"}});
  EXPECT_EQ(drawn.largest_size, (Size{480, 480}));
  EXPECT_EQ(drawn.peak.by_layer, fixed.peak.by_layer);
  EXPECT_EQ(forecast(detector, pjreddie, {{"random", "1"}}).largest_size, (Size{608, 608}));
  EXPECT_EQ(forecast(detector, {.inference = true}, {{"random", "1"}}).largest_size, (Size{320, 320}));
}

TEST(DarknetForecast, AdamAddsTwoValuesForEachWeight) {
  const std::string wide = net + "[convolutional]\nfilters=1000\nsize=5\nstride=32\n";
  EXPECT_EQ(
      bytes_for(Role::optimiser, forecast(wide, {}, {{"adam", "1"}})) - bytes_for(Role::optimiser, forecast(wide)),
      4 * (2 * 1000 * 3 * 5 * 5 + 4 * 1000));
}

TEST(DarknetForecast, EachLevelOfOptimizedMemoryTakesLessAndPinsHostMemoryFromTheSecond) {
  const auto at_level = [](const char* level) { return forecast(detector, plain, {{"optimized_memory", level}}); };
  EXPECT_LT(at_level("1").device_bytes, at_level("0").device_bytes);
  EXPECT_LT(at_level("3").device_bytes, at_level("2").device_bytes);
  EXPECT_LT(at_level("2").device_bytes, at_level("0").device_bytes);
  EXPECT_EQ(at_level("2").host_bytes - at_level("1").host_bytes, 8 * gibibyte);
}

TEST(DarknetForecast, FrozenLayersHoldOnlyTheirOutput) {
  const DarknetForecast frozen = forecast(net + leaky + leaky + "stopbackward=1\n" + head);
  EXPECT_EQ(frozen.peak.by_layer[0] / tensor, 1);
  EXPECT_EQ(frozen.peak.by_layer[1] / tensor, 3);
}

TEST(DarknetForecast, MapAddsASecondWorkspaceButNoSecondSetOfLayers) {
  const DarknetForecast without = forecast(detector, plain);
  const Bytes added =
      forecast(detector, {.build = Build::plain, .validates = true}).device_bytes - without.device_bytes;
  EXPECT_GE(added, bytes_for(Role::workspace, without));
  EXPECT_LT(added, bytes_for(Role::workspace, without) + tensor / 2);
}

TEST(DarknetForecast, TheFiguresAreInOrderForEveryForkBuildAndCard) {
  for (const Fork fork : {Fork::alexeyab, Fork::pjreddie, Fork::hank}) {
    for (const Build build : {Build::half, Build::cudnn, Build::plain}) {
      for (const char* card : {"gt 750m", "t4", "rtx 4090", "h100"}) {
        const DarknetForecast own = forecast(detector, {fork, build}, {}, card);
        EXPECT_GT(own.peak.allocated_bytes, 12 * tensor);
        EXPECT_GE(own.peak.held_bytes, own.peak.allocated_bytes);
        EXPECT_EQ(own.device_bytes, own.peak.held_bytes + own.context_bytes);
        EXPECT_GT(own.device_bytes_high, own.device_bytes);
      }
    }
  }
}

TEST(DarknetForecast, WhatAForkCannotRunIsRefusedByNameAndLine) {
  EXPECT_THAT(message_of([] { forecast(net + mish, pjreddie); }), AllOf(HasSubstr("net.cfg:7"), HasSubstr("mish")));
  EXPECT_THAT(message_of([] { forecast(net + "[l2norm]\n"); }),
              AllOf(HasSubstr("[l2norm]"), HasSubstr("darknet-pjreddie")));
  EXPECT_THAT(message_of([] { forecast(net + "[batchnorm]\n", {Fork::hank}); }), HasSubstr("[batchnorm]"));
  EXPECT_THAT(message_of([] { forecast(net + "[activation]\n" + head + "random=1\n"); }),
              AllOf(HasSubstr("cannot resize a [activation]"), HasSubstr("random=0")));
}

}  // namespace
}  // namespace snugnet::testing
