#include <gmock/gmock.h>

#include <algorithm>

#include "api/project.hpp"
#include "graph/starting_weights.hpp"
#include "support/devices.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Training : public OnEachDevice {
 protected:
  static Options lasting(int iterations) {
    return repeatable_on(GetParam(), {{"max_batches", std::to_string(iterations)}});
  }

  static void check_learning(const std::string& precision) {
    const Project project(400, 60);
    Options options = repeatable_on(GetParam());
    options.precision = precision;
    const TrainResult result = train(project.request(), options);
    const double map50 = result.map50.value_or(0);
    RecordProperty("map50", std::to_string(map50));
    EXPECT_EQ(result.precision, precision);
    EXPECT_LT(result.loss, result.first_loss / 3);
    EXPECT_GT(map50, 0.5);
    EXPECT_LT(result.skipped_updates, 20);

    // The two may batch the images differently, and so round differently.
    const EvalResult score = evaluate({project.data(), project.model(), result.weights}, options);
    EXPECT_NEAR(score.map50, map50, precision == "fp32" ? 1e-3 : 1e-2);
    EXPECT_EQ(score.images, 60);
  }
};
RUN_ON_EACH_DEVICE(Training);

TEST_P(Training, LearnsShapesInFp32) { check_learning("fp32"); }

TEST_P(Training, LearnsShapesInFp16) { check_learning("fp16"); }

TEST_P(Training, LearnsShapesInBf16) {
  if (!has(DataType::bf16)) GTEST_SKIP() << "this card has no bf16";
  check_learning("bf16");
}

TEST_P(Training, AllocatesWhatWasPlanned) {
  const Project project("batchnorm-ciou");
  for (const char* random : {"0", "1"}) {
    const Options options = {.device = GetParam(), .overrides = {{"random", random}}};
    const PlanResult forecast = plan(project.model(), options);
    const TrainResult result = train(project.request(), options);
    EXPECT_EQ(result.allocated_bytes, forecast.allocated_bytes);
    EXPECT_LE(result.device_bytes, forecast.device_bytes_high);
    EXPECT_LT(forecast.allocated_bytes, forecast.unplanned_bytes);
  }
}

TEST_P(Training, TheSeedDecidesEveryByte) {
  const Project project(20, 0);
  const auto trained_with = [&](uint64_t seed) {
    Options options = repeatable_on(GetParam(), {{"max_batches", "12"}, {"mosaic", "1"}, {"subdivisions", "2"}});
    options.seed = seed;
    return project.read(train(project.request(), options).weights);
  };
  const std::string first = trained_with(7);
  EXPECT_TRUE(trained_with(7) == first);
  EXPECT_FALSE(trained_with(8) == first);
}

TEST_P(Training, LearnsAtRandomSizes) {
  const Project project(50, 0);
  Options options = lasting(150);
  const std::string at_one_size = project.read(train(project.request(), options).weights);
  options.overrides.insert(options.overrides.end(), {{"random", "1"}, {"resize_step", "8"}});
  EXPECT_GT(plan(project.model(), options).width, Project::shapes_side);
  const TrainResult result = train(project.request(), options);
  EXPECT_LT(result.loss, result.first_loss / 2);
  EXPECT_FALSE(project.read(result.weights) == at_one_size);
}

TEST_P(Training, BnMomentumSaysHowFarTheRunningStatisticsMove) {
  const Project project("batchnorm-mse");
  const auto first_mean = [&](const char* momentum) {
    const Options options =
        repeatable_on(GetParam(), {{"max_batches", "1"}, {"subdivisions", "1"}, {"bn_momentum", momentum}});
    return project.weights(train(project.request(), options).weights)
        .values[project.id("layers.0.batch_norm.running_mean")][0];
  };
  const float whole = first_mean("1");
  ASSERT_NE(whole, 0);
  EXPECT_FLOAT_EQ(first_mean("0.25"), whole / 4);
}

TEST_P(Training, StopbackwardFreezesLayersForGoodOrForAWhile) {
  const auto layers_that_change = [](const std::string& stopbackward, int iterations) {
    const Project project(20, 0);
    project.edit("net.cfg", "filters=16", "filters=16\nstopbackward=" + stopbackward);
    const Weights before =
        starting_weights(read_darknet_cfg(project.model(), {}, Options().warn).network, 1, Backbone::random);
    const Weights after = project.weights(train(project.request(), lasting(iterations)).weights);
    const Network network = project.network();
    std::vector<int> changed;
    for (size_t id = 0; id < before.values.size(); ++id) {
      const Parameter& parameter = network.parameters[id];
      if (parameter.kind == Parameter::Kind::weight && before.values[id] != after.values[id])
        changed.push_back(parameter.layer);
    }
    return changed;
  };
  EXPECT_THAT(layers_that_change("1", 8), ElementsAre(3, 4, 6));
  EXPECT_THAT(layers_that_change("6", 4), ElementsAre(3, 4, 6));
  EXPECT_THAT(layers_that_change("6", 8), ElementsAre(0, 1, 3, 4, 6));
}

TEST_P(Training, ADivergingRunStopsAndSparesItsCheckpoint) {
  const Project project("yolo-mse");
  TrainRequest request = project.request();
  remove(train(request, lasting(3)).weights);
  const std::string before = project.read(project.checkpoint("last"));
  request.resume = true;
  const Options reckless = repeatable_on(GetParam(), {{"max_batches", "50"}, {"learning_rate", "1000"}});
  EXPECT_THAT(message_of<Error>([&] { train(request, reckless); }),
              AllOf(HasSubstr("diverged"), HasSubstr("learning_rate")));
  EXPECT_TRUE(project.read(project.checkpoint("last")) == before);
  EXPECT_FALSE(exists(project.checkpoint("final")));
}

TEST_P(Training, WeightsThatOverflowBeforeAnyLossDoesAreNotSaved) {
  const Project project("yolo-mse");
  // A huge weight on a channel that is always zero does no harm until it decays.
  Weights start = project.weights("start.weights");
  std::fill_n(start.values[project.id("layers.0.weight")].begin(), 3 * 3 * 3, 0.F);
  start.values[project.id("layers.0.bias")][0] = 0;
  start.values[project.id("layers.2.weight")][0] = 1e35F;
  write_darknet_weights(project / "start.weights", project.network(), start);

  TrainRequest request = project.request();
  request.weights = project / "start.weights";
  const Options reckless = repeatable_on(GetParam(), {{"max_batches", "1"}, {"learning_rate", "1e6"}, {"decay", "1"}});
  EXPECT_THAT(message_of<Error>([&] { train(request, reckless); }), HasSubstr("weights are no longer finite"));
  EXPECT_THAT(project.files_in("out"), ElementsAre(".checked-images", ".net-unsaved", "net_metrics.jsonl"));
}

}  // namespace
}  // namespace snugnet::testing
