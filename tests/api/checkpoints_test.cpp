// The files that a run writes, and what becomes of them when something goes wrong.

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "api/project.hpp"
#include "base/text.hpp"
#include "formats/state_file.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

/// Each run is of two images an iteration.
class CheckpointFiles : public ::testing::Test {
 protected:
  /// Returns the numbers of the iterations that ran.
  std::vector<int64_t> train_to(int iterations) {
    std::vector<int64_t> ran;
    request.on_iteration = [&](const Progress& progress) { ran.push_back(progress.iteration); };
    Options options = repeatable_on("cpu", {{"max_batches", std::to_string(iterations)}});
    options.warn = [&](const std::string& text) {
      if (text.find("in the training set too") == std::string::npos) warnings += text;
    };
    train(request, options);
    return ran;
  }

  std::string warnings;
  Project project{"yolo-mse"};
  TrainRequest request = project.request();
};

TEST_F(CheckpointFiles, HaveDarknetsNames) {
  project.edit("net.data", "backup", "saveweights=2\nbackup");
  train_to(5);
  EXPECT_THAT(
      project.files_in("out"),
      UnorderedElementsAre("net_2.weights", "net_4.weights", "net_last.weights", "net_best.weights",
                           "net_final.weights", "net_2.state", "net_4.state", "net_last.state", "net_best.state",
                           "net_final.state", "net_metrics.jsonl", "net_report.html", ".checked-images"));
  EXPECT_EQ(project.weights(project.checkpoint("4")).images_seen, 8);
  EXPECT_EQ(project.weights(project.checkpoint("final")).images_seen, 10);
  EXPECT_TRUE(project.weights(project.checkpoint("last")) == project.weights(project.checkpoint("final")));
}

TEST_F(CheckpointFiles, ResumeGoesOnFromTheLastIfThereIsOne) {
  request.resume = true;
  request.weights = project / "start.weights";
  EXPECT_THAT(train_to(2), ElementsAre(1, 2));
  request.clear = true;  // is about WEIGHTS, so one command line serves for every restart
  EXPECT_THAT(train_to(4), ElementsAre(3, 4));
  remove(project.checkpoint("final"));
  EXPECT_THAT(train_to(4), IsEmpty());
  EXPECT_TRUE(project.read(project.checkpoint("final")) == project.read(project.checkpoint("last")));
  EXPECT_THAT(message_of([&] { train_to(3); }), HasSubstr("Raise max_batches"));
}

TEST_F(CheckpointFiles, WeightsKeepTheirPlaceInTheScheduleUnlessCleared) {
  request.weights = project / "expected.weights";
  EXPECT_THAT(train_to(5), ElementsAre(4, 5));
  request.clear = true;
  EXPECT_THAT(train_to(2), ElementsAre(1, 2));
}

TEST_F(CheckpointFiles, PartialWeightsStartTheFirstLayersButCannotPredict) {
  const Weights whole = project.weights("expected.weights");
  const Path partial = project / "net.conv.3";
  write_partial_darknet_weights(partial, project.network(), whole, 3);
  request.weights = partial;
  std::string notes;
  request.on_note = [&](const std::string& note) { notes += note; };
  const TrainResult still = train(request, repeatable_on("cpu", {{"learning_rate", "1e-30"}}));
  EXPECT_THAT(notes, AllOf(HasSubstr("of 8 layers"), HasSubstr("iteration 1")));
  const Weights trained = project.weights(still.weights);
  EXPECT_TRUE(trained.values[project.id("layers.2.weight")] == whole.values[project.id("layers.2.weight")]);
  EXPECT_FALSE(trained.values[project.id("layers.4.weight")] == whole.values[project.id("layers.4.weight")]);
  EXPECT_THAT(message_of([&] {
                predict({project.model(), partial, {project / "scene.png"}}, {.device = "cpu"});
              }),
              HasSubstr("Partial weights"));
}

TEST_F(CheckpointFiles, ThatWouldOverfillTheDiskAreRefusedAtTheStart) {
  project.edit("net.data", "backup", "saveweights=1\nbackup");
  request.on_start = [](const PlanResult&) { throw Error("it started"); };
  EXPECT_THAT(message_of([&] { train_to(1'000'000'000); }), AllOf(HasSubstr("free"), HasSubstr("saveweights")));
  EXPECT_THAT(project.files_in("out"), ElementsAre("net_metrics.jsonl"));
}

TEST_F(CheckpointFiles, AFailedSaveLeavesTheLastOneWhole) {
  train_to(2);
  const std::string before = project.read(project.checkpoint("last"));
  project.edit("net.data", "backup", "savelast=1\nbackup");
  request.resume = true;

  // A limit on the size of files stands for a disk that fills up during the run.
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight = {before.size() / 2, usual.rlim_max};
  const auto usual_handler = std::signal(SIGXFSZ, SIG_IGN);
  request.on_start = [&](const PlanResult&) { setrlimit(RLIMIT_FSIZE, &tight); };
  const std::string message = message_of<Error>([&] { train_to(5); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, usual_handler);

  EXPECT_THAT(message, HasSubstr("net_last.state.next: cannot write"));
  EXPECT_TRUE(project.read(project.checkpoint("last")) == before);
  EXPECT_THAT(project.files_in("out"), UnorderedElementsAre("net_last.weights", "net_best.weights", "net_final.weights",
                                                            "net_last.state", "net_best.state", "net_final.state",
                                                            "net_metrics.jsonl", "net_report.html", ".checked-images"));
}

TEST_F(CheckpointFiles, AKillBetweenTheTwoFilesLeavesAPair) {
  train_to(2);
  const std::string old_weights = project.read("out/net_last.weights");
  const std::string old_state = project.read("out/net_last.state");
  request.resume = true;
  train_to(3);
  const std::string new_weights = project.read("out/net_last.weights");
  const std::string new_state = project.read("out/net_last.state");
  train_to(5);
  const std::string unbroken = project.read("out/net_final.weights");

  for (const std::string& weights : {old_weights, new_weights}) {
    project.write("out/net_last.state", old_state);
    project.write("out/net_last.state.next", new_state);
    project.write("out/net_last.weights", weights);
    train_to(5);
    EXPECT_TRUE(project.read("out/net_final.weights") == unbroken);
  }
  EXPECT_EQ(warnings, "");
}

TEST_F(CheckpointFiles, TheLastAsWeightsBringsItsStateAsDarknetsUsersResume) {
  train_to(5);
  const std::string unbroken = project.read("out/net_final.weights");
  train_to(2);
  request.weights = project.checkpoint("last");
  EXPECT_THAT(train_to(5), ElementsAre(3, 4, 5));
  EXPECT_TRUE(project.read("out/net_final.weights") == unbroken);
}

TEST_F(CheckpointFiles, ARestartFromAnyOfThemKeepsABetterBest) {
  request.weights = project / "start.weights";
  request.iou_threshold = 0.1F;
  train_to(3);
  const std::string best = project.read("out/net_best.weights");
  Weights blind = project.weights("out/net_best.weights");
  for (const Parameter& parameter : project.network().parameters) {
    if (parameter.kind == Parameter::Kind::bias) std::ranges::fill(blind.values[project.id(parameter.name)], -50.F);
  }
  request.weights = project.checkpoint("3");
  write_darknet_weights(*request.weights, project.network(), blind);
  train_to(4);
  EXPECT_TRUE(project.read("out/net_best.weights") == best);
}

TEST_F(CheckpointFiles, AStateForOtherWeightsIsPassedOverWithAWarning) {
  train_to(2);
  project.write("out/net_last.weights", project.read("expected.weights"));
  request.resume = true;
  EXPECT_THAT(train_to(4), ElementsAre(4));
  EXPECT_THAT(warnings, HasSubstr("net_last.state: this state was saved with other weights"));
}

TEST_F(CheckpointFiles, ADamagedOrNewerStateIsRefused) {
  train_to(2);
  request.resume = true;
  const std::string whole = project.read("out/net_last.state");
  const auto refusal = [&](const std::string& bytes) {
    project.write("out/net_last.state", bytes);
    return message_of([&] { train_to(4); });
  };
  const auto flipped = [&](size_t at) {
    return std::string(whole).replace(at, 1, 1, static_cast<char>(whole[at] ^ 2));
  };
  constexpr size_t after_version = 12;
  for (size_t at = after_version; at < whole.size(); at += at < 80 ? 1 : 997) {
    EXPECT_THAT(refusal(flipped(at)), HasSubstr("net_last.state: the training state is damaged")) << at;
    EXPECT_THAT(refusal(whole.substr(0, at)), HasSubstr("it ends too soon")) << at;
  }
  EXPECT_THAT(refusal(flipped(0)), HasSubstr("does not start as one"));
  EXPECT_THAT(refusal(std::string(whole).replace(8, 1, 1, 3)), AllOf(HasSubstr("has version 3"), HasSubstr("Upgrade")));
}

TEST_F(CheckpointFiles, OfVersionOneOpenWhole) {
  const Path sample = source_folder() / "tests/samples/version-1";
  const Network network = project.network();
  const TrainingState state = read_state_file(sample / "net_last.state", network);
  EXPECT_EQ(state.method, Method::adam);
  EXPECT_EQ(state.seed, 7);
  EXPECT_EQ(state.updates, 12);
  EXPECT_EQ(state.loss_scale.scale, 0.125F);
  EXPECT_FLOAT_EQ(state.velocity[0][1], -1.6507926F);
  EXPECT_FLOAT_EQ(state.squares[0][1], 0.056522667F);
  EXPECT_FLOAT_EQ(state.average[1][1], -0.09877947F);

  std::filesystem::copy(sample, project / "out");
  request.resume = true;
  const TrainResult result = train(request, {.device = "cpu", .overrides = {{"adam", "1"}, {"max_batches", "13"}}});
  EXPECT_EQ(result.seed, 7);
  EXPECT_THAT(project.read("out/net_metrics.jsonl"),
              AllOf(HasSubstr(R"({"iteration":1,)"), HasSubstr(R"({"iteration":13,)")));
}

TEST_F(CheckpointFiles, OfVersionOneAreNotRewoundByALargerBatch) {
  std::filesystem::copy(source_folder() / "tests/samples/version-1", project / "out");
  request.resume = true;
  EXPECT_THAT(message_of([&] {
                train(request, repeatable_on("cpu", {{"batch", "8"}, {"max_batches", "13"}}));
              }),
              says("a smaller batch than 8", "--set batch=2"));
}

TEST_F(CheckpointFiles, OfVersionTwoOpenWhole) {
  const Path sample = source_folder() / "tests/samples/version-2";
  const RunRecord record = read_run_record(sample / "net_last.state").value();
  EXPECT_EQ(std::tuple(record.model.name, record.iteration, record.batch, record.mini_batch),
            std::tuple("net.cfg", 12, 2, 2));
  EXPECT_THAT(record.names, ElementsAre("red", "green", "blue"));
  const TrainingState state = read_state_file(sample / "net_last.state", project.network());
  EXPECT_EQ(std::tuple(state.method, state.seed, state.updates), std::tuple(Method::adam, 7, 12));
  EXPECT_FLOAT_EQ(state.velocity[0][1], -3.5156243F);

  const ExportResult exported = export_onnx({project.model(), sample / "net_best.weights", project / "net.onnx"});
  EXPECT_THAT(exported.input.shape, ElementsAre(3, 64, 96));

  std::filesystem::copy(sample, project / "out");
  request.resume = true;
  const TrainResult result =
      train(request, {.device = "cpu", .overrides = {{"adam", "1"}, {"width", "96"}, {"max_batches", "13"}}});
  EXPECT_EQ(result.seed, 7);
  EXPECT_FALSE(result.earlier_run);
  EXPECT_THAT(project.read("out/net_metrics.jsonl"), says(R"({"iteration":1,)", R"({"iteration":13,)"));
}

TEST_F(CheckpointFiles, BareWeightsResumeAsDarknetLeftThem) {
  project.write("out/net_last.weights", project.read("expected.weights"));
  request.resume = true;
  EXPECT_THAT(train_to(5), ElementsAre(4, 5));
  EXPECT_THAT(project.files_in("out"), Not(Contains("net_run_1")));
}

TEST_F(CheckpointFiles, TwoRunsCannotWriteTheSame) {
  const TrainRequest second = request;
  std::string refusal;
  request.on_start = [&](const PlanResult&) { refusal = message_of([&] { train(second, repeatable_on("cpu")); }); };
  train_to(1);
  EXPECT_THAT(refusal, AllOf(HasSubstr("another run is writing the checkpoints of net"), HasSubstr("--out")));
  EXPECT_EQ(train(second, repeatable_on("cpu")).iterations, 3);
}

TEST_F(CheckpointFiles, OnlyTheRunsOwnUnfinishedOnesAreSweptUp) {
  for (const char* name : {"net_last.weights.41.part", "net_big_last.weights.42.part", "net_1.weights.part"})
    project.write(Path("out") / name, "half");
  train_to(1);
  EXPECT_THAT(project.files_in("out"), AllOf(Not(Contains("net_last.weights.41.part")),
                                             Contains("net_big_last.weights.42.part"), Contains("net_1.weights.part")));
}

TEST_F(CheckpointFiles, TheMetricsGoOnFromTheCheckpoint) {
  const auto metrics = [&] {
    const std::string text = project.read("out/net_metrics.jsonl");
    std::vector<nlohmann::json> records;
    for (const std::string_view line : split(text, "\n")) {
      records.push_back(nlohmann::json::parse(line));
      for (const char* measured : {"seconds", "device_bytes", "host_bytes"}) records.back().erase(measured);
    }
    return records;
  };
  train_to(4);
  const auto unbroken = metrics();
  ASSERT_EQ(unbroken.size(), 5);
  EXPECT_TRUE(unbroken[3].contains("average_loss") && unbroken[4].contains("map50"));

  train_to(2);
  project.write("out/net_metrics.jsonl",
                project.read("out/net_metrics.jsonl") + "{\"iteration\":3,\"loss\":1}\n{\"iter");
  request.resume = true;
  train_to(4);
  auto resumed = metrics();
  EXPECT_TRUE(resumed.at(2).contains("map50")) << "that of the shorter run's end";
  resumed.erase(resumed.begin() + 2);
  EXPECT_EQ(resumed, unbroken);
}

}  // namespace
}  // namespace snugnet::testing
