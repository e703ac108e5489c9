#include "api/command_line.hpp"
#include "base/bytes.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class PlanningCommands : public CommandLine {
 protected:
  /// As Darknet's forecast sees the cards of mock_nvml.cpp.
  Json with_mock_driver(const std::string& visible, const std::string& arguments) const {
    const std::string environment = fmt::format("CUDA_VISIBLE_DEVICES='{}' LD_LIBRARY_PATH='{}':$LD_LIBRARY_PATH",
                                                visible, (build_folder() / "mock-driver").string());
    return Json::parse(run(arguments + " --framework darknet --json", environment).out);
  }

  const std::string large = "net.cfg --card t4 --set batch=64 --set subdivisions=1 --set width=1024 --set height=1024";
};

TEST_F(PlanningCommands, TheFrontPageHasBothNeedsTheVerdictsAndTheCauseInOneScreen) {
  const Outcome outcome = run("plan " + large + " --set random=1");
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.out,
              AllOf(ContainsRegex("Darknet[^\n]*does not fit"), ContainsRegex("Snugnet[^\n]*fits"), HasSubstr("█"),
                    HasSubstr("random=1 trains at up to 1472x1472"), HasSubstr("second card would not help")));
  EXPECT_LE(std::ranges::count(outcome.out, '\n'), 30);
}

TEST_F(PlanningCommands, PlainPlanHasSnugnetsKeysAtTheTopAndDarknetsBelow) {
  Json both = json_of("plan net.cfg --card t4");
  EXPECT_EQ(both.at("darknet"), json_of("plan net.cfg --card t4 --framework darknet"));
  both.erase("darknet");
  EXPECT_EQ(both, json_of("plan net.cfg --card t4 --framework snugnet"));
}

TEST_F(PlanningCommands, DarknetsForecastAddsUpAndFitsOnlyWhereItsBoundDoes) {
  const std::string command = "plan net.cfg --card t4 --framework darknet-hank --build cudnn --map";
  const Json forecast = json_of(command);
  expect_positive(forecast, {"device_bytes", "device_bytes_high", "allocated_bytes", "host_bytes"});
  EXPECT_EQ(forecast.at("parameters"), json_of("plan net.cfg").at("parameters"));
  Bytes sum = 0;
  for (const Json& part : forecast.at("parts")) sum += part.get<Bytes>();
  EXPECT_EQ(sum, forecast.at("device_bytes"));

  EXPECT_EQ(json_of(command + " --memory " + forecast.at("device_bytes_high").dump()).at("fits"), true);
  EXPECT_EQ(json_of(command + " --memory " + forecast.at("device_bytes").dump(), 3).at("verdict"), "may not fit");
  EXPECT_EQ(json_of(command + " --memory 100MiB", 3).at("verdict"), "does not fit");
}

TEST_F(PlanningCommands, ThisMachinesCardIsFoundThroughTheDriverAlone) {
  const Json first = with_mock_driver("0,1", "plan net.cfg");
  EXPECT_THAT(first.at("device_name").get<std::string>(), HasSubstr("GTX 1060"));
  EXPECT_EQ(first.at("budget_bytes"), 5000 * mebibyte);
  EXPECT_EQ(with_mock_driver("0,1", "fit net.cfg --device cuda:1").at("budget_bytes"), 20000 * mebibyte);
  EXPECT_EQ(with_mock_driver("1", "plan net.cfg").at("budget_bytes"), 20000 * mebibyte);
}

TEST_F(PlanningCommands, WithNoCardThereIsAForecastButNoVerdict) {
  const Json forecast = with_mock_driver("", "plan net.cfg");
  expect_positive(forecast, {"device_bytes"});
  EXPECT_EQ(forecast.at("verdict"), "unknown");
  EXPECT_THAT(with_mock_driver("", "fit net.cfg").at("error").get<std::string>(), HasSubstr("--card"));
}

TEST_F(PlanningCommands, AModelThatOnlyDarknetRunsStillGetsItsForecast) {
  project.write("local.cfg", "[net]\nwidth=8\nheight=8\nchannels=3\n[local]\nfilters=4\n[softmax]\n");
  const Outcome outcome = run("plan local.cfg --card t4");
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.out, HasSubstr("It fits"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("local.cfg:5"), HasSubstr("--framework darknet")));
  EXPECT_EQ(json_of("plan local.cfg --card t4 --framework darknet").at("fits"), true);
}

TEST_F(PlanningCommands, InferenceNeedsLessInBoth) {
  const Json training = json_of("plan " + large);
  const Json inference = json_of("plan " + large + " --inference");
  EXPECT_LT(8 * inference.at("allocated_bytes").get<Bytes>(), training.at("allocated_bytes"));
  EXPECT_LT(8 * inference.at("darknet").at("allocated_bytes").get<Bytes>(),
            training.at("darknet").at("allocated_bytes"));
}

TEST_F(PlanningCommands, EachRowOfASweepIsWhatPlanSays) {
  const std::string sweep = "plan net.cfg --card t4 --sweep size=64,128x96 --sweep 'batch=4, 8'";
  const Json rows = json_of(sweep).at("rows");
  ASSERT_EQ(rows.size(), 4);
  const Json single = json_of("plan net.cfg --card t4 --set width=128 --set height=96 --set batch=8");
  EXPECT_EQ(rows.back().at("floor_bytes"), single.at("floor_bytes"));
  EXPECT_EQ(rows.back().at("fastest_bytes"), single.at("fastest_bytes"));
  EXPECT_EQ(rows.back().at("darknet_bytes"), single.at("darknet").at("device_bytes"));
  EXPECT_THAT(run(sweep + " --format csv").out, StartsWith("model,size,batch,Darknet (MiB),"));
  EXPECT_THAT(run(sweep + " --format Markdown").out, StartsWith("| model | size | batch | Darknet |"));
}

TEST_F(PlanningCommands, ThePageHasItsChartsAndLoadsNothing) {
  project.write("<b>&.cfg", project.read("net.cfg"));
  json_of("plan '<b>&.cfg' --card t4 --set width=512 --set height=512 --html page.html");
  EXPECT_THAT(project.read("page.html"),
              AllOf(HasSubstr("<h1>&lt;b&gt;&amp;.cfg</h1>"), HasSubstr("Memory over the step"),
                    HasSubstr("The share of each layer"), HasSubstr("Speed against budget"),
                    Not(ContainsRegex("<b>|<script|src=|href=|url\\(|nan|inf[^a-z]"))));
}

TEST_F(PlanningCommands, FitPrintsTheSettingAndWritesIt) {
  const Json found = json_of("fit " + large + " --framework darknet --memory 4GiB --write fitted.cfg");
  expect_positive(found, {"batch", "subdivisions", "width", "height", "device_bytes"});
  const Json planned = json_of("plan fitted.cfg --card t4 --framework darknet --memory 4GiB");
  for (const char* key : {"batch", "subdivisions", "width", "height", "device_bytes"}) {
    EXPECT_EQ(planned.at(key), found.at(key)) << key;
  }
}

TEST_F(PlanningCommands, WrongArgumentsAreNamed) {
  const std::pair<const char*, const char*> faults[] = {
      {"plan net.cfg --framework pytorch", "darknet-hank"},
      {"plan net.cfg --build fast", "cudnn"},
      {"plan net.cfg --framework darknet-pjreddie --build half", "CUDNN_HALF"},
      {"plan net.cfg --framework darknet-pjreddie --map", "-map"},
      {"plan net.cfg --sweep size", "KEY=A,B,C"},
      {"plan net.cfg --sweep size=", "no values"},
      {"plan net.cfg --sweep widht=64,96", "width"},
      {"plan net.cfg --sweep size=64,big", "big"},
      {"plan net.cfg --sweep size=64 --sweep size=96", "twice"},
      {"fit net.cfg --build cudnn", "--framework darknet"},
      {"plan net.cfg --format xml", "markdown"},
      {"plan net.cfg --html net.cfg", "--html"},
      {"fit net.cfg --vary classes", "mini-batch"},
      {"fit net.cfg --max-slowdown 0.3", "1 or more"}};
  for (const auto& [arguments, named] : faults) EXPECT_THAT(failure_of(arguments, 2), HasSubstr(named)) << arguments;
}

}  // namespace
}  // namespace snugnet::testing
