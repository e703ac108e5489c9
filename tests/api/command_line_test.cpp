#include "api/command_line.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST_F(CommandLine, PlanSaysWhatIsNeededAndWhetherItFits) {
  const Json fitting = json_of("plan net.cfg --framework snugnet");
  EXPECT_EQ(fitting.at("fits"), true);
  EXPECT_EQ(fitting.at("parameters"), 4120);
  EXPECT_EQ(fitting.at("slowdown"), 1.0);
  expect_positive(fitting, {"device_bytes", "device_bytes_high", "allocated_bytes", "host_bytes", "floor_bytes"});
  EXPECT_EQ(json_of("plan net.cfg --framework snugnet --memory 1KiB", 3).at("fits"), false);
  EXPECT_EQ(json_of("plan net.cfg --framework snugnet --memory " + fitting.at("floor_bytes").dump() + "B").at("fits"),
            true);
}

TEST_F(CommandLine, TrainEvalAndPredictFollowEachOther) {
  const Json trained = json_of("train net.data net.cfg start.weights --out out");
  expect_positive(trained, {"images_per_second", "allocated_bytes", "device_bytes", "first_loss", "loss"});
  EXPECT_EQ(trained.at("iterations"), 3);
  EXPECT_EQ(trained.at("weights"), "out/net_final.weights");
  EXPECT_EQ(json_of("eval net.data net.cfg out/net_final.weights").at("map50"), trained.at("map50"));

  const Json images = json_of("predict net.cfg out/net_final.weights scene.png scene.png --threshold 0.1").at("images");
  ASSERT_EQ(images.size(), 2);
  EXPECT_EQ(images.at(0).at("path"), "scene.png");
  const Json& object = images.at(0).at("objects").at(0);
  EXPECT_LT(object.at("class_id").get<unsigned>(), 3);
  EXPECT_GE(object.at("confidence").get<double>(), 0.1);
  EXPECT_EQ(object.at("box").size(), 4);
  EXPECT_EQ(project.files_in("predictions").size(), 2);
}

TEST_F(CommandLine, BenchMeasuresSpeedAndMemory) {
  const Json result = json_of("bench net.cfg --iterations 2");
  expect_positive(result, {"images_per_second", "allocated_bytes", "device_bytes"});
  EXPECT_EQ(result.at("iterations"), 2);
  EXPECT_FALSE(result.contains("kernels"));

  const Json kernels = json_of("bench net.cfg --iterations 2 --breakdown").at("kernels");
  for (const Json& kind : kernels) expect_positive(kind, {"calls", "seconds", "bytes"});
  EXPECT_THAT(kernels.dump(), AllOf(HasSubstr("convolve for the weights"), HasSubstr("sgd step")));
}

TEST_F(CommandLine, ResultsGoToStandardOutputAndTheRestToStandardError) {
  project.edit("net.cfg", "subdivisions", "subdivison");
  const Outcome outcome = run("train net.data net.cfg --device cpu");
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("net_final.weights"), ::testing::Not(HasSubstr("warning"))));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("warning: net.cfg:3"), HasSubstr("3/3"), HasSubstr("images/s")));
}

TEST_F(CommandLine, HelpSucceedsButNoCommandIsAFault) {
  for (const char* arguments : {"--help", "train --help", "--version"}) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.exit_code, 0);
    EXPECT_THAT(outcome.out, HasSubstr("snugnet"));
  }
  const Outcome bare = run("");
  EXPECT_EQ(bare.exit_code, 2);
  EXPECT_THAT(bare.out, IsEmpty());
  EXPECT_THAT(bare.err, HasSubstr("predict"));
}

TEST_F(CommandLine, WrongArgumentsAreNamed) {
  const std::pair<const char*, const char*> faults[] = {
      {"trian net.data net.cfg", "Did you mean train?"},
      {"train net.data net.cfg start.weights -clear", "Did you mean --clear?"},
      {"train", "DATA"},
      {"train net.cfg net.data", "net.data"},
      {"plan absent.cfg", "absent.cfg"},
      {"plan start.weights", "start.weights"},
      {"plan net.cfg --colour", "--colour"},
      {"plan net.cfg --memory plenty", "plenty"},
      {"plan net.cfg --precision fp8", "bf16"},
      {"plan net.cfg --set width", "KEY=VALUE"},
      {"plan net.cfg --set widht=96", "width"},
      {"bench net.cfg --seed -1", "--seed"},
      {"eval net.data net.cfg absent.weights", "absent.weights"},
      {"predict net.cfg start.weights absent.png", "absent.png"},
      {"predict net.cfg start.weights scene.png --threshold 25", "0 to 1"},
      {"predict net.cfg start.weights scene.png --out scene.png", "replace"}};
  for (const auto& [arguments, named] : faults) EXPECT_THAT(failure_of(arguments, 2), HasSubstr(named)) << arguments;
}

TEST_F(CommandLine, AFailedRunExitsWith1) {
  EXPECT_THAT(failure_of("train net.data net.cfg --set learning_rate=1000 --set max_batches=50", 1),
              HasSubstr("diverged"));
}

TEST_F(CommandLine, WhatDoesNotFitExitsWith3) {
  for (const std::string command : {"train net.data net.cfg --out out", "bench net.cfg",
                                    "eval net.data net.cfg start.weights", "predict net.cfg start.weights scene.png"}) {
    EXPECT_THAT(failure_of(command + " --memory 1KiB", 3), HasSubstr("KiB"));
  }
  EXPECT_THAT(project.files_in("out"), IsEmpty());
}

}  // namespace
}  // namespace snugnet::testing
