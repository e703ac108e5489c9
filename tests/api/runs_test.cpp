// A run owns its files: no command replaces them, resumes them as another's, or reads them at the wrong size.

#include "api/users_project.hpp"

namespace snugnet::testing {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;
using ::testing::Not;

class Runs : public UsersProject {
 protected:
  using Files = std::map<std::string, std::string>;

  Runs() { project.edit("net.data", "backup=.", "saveweights=2\nbackup=backup"); }

  /// The plain files of a folder, but for the cache.
  Files files_of(const Path& folder) const {
    Files files;
    for (const std::string& name : project.files_in(folder)) {
      if (is_regular_file(project / folder / name) && name != ".checked-images")
        files[name] = project.read(folder / name);
    }
    return files;
  }

  Files first_run(const std::string& more = "") {
    trained("start.weights --set max_batches=6 " + more);
    return files_of("backup");
  }

  std::string resume_refusal(const std::string& arguments) const {
    const Files before = files_of("backup");
    std::string message = failure_of("train " + arguments + " --resume", 2);
    EXPECT_TRUE(files_of("backup") == before);
    return message;
  }

  /// Class folders, and a classifier for them named as the detector is.
  void add_classifier() const {
    project.write("other/net.cfg", read_file(source_folder() / "tests/steps/classifier/net.cfg", "model"));
    for (const char* name : {"ant", "bee", "cat"}) {
      for (const char* part : {"train", "valid"}) project.write(Path("pets") / part / name / "1.png", scene);
    }
  }
};

TEST_F(Runs, AnEarlierOneMovesWholeToANumberedFolder) {
  const Files first = first_run();
  const Json second = json_of("train net.data net.cfg");
  EXPECT_THAT(project.read("stderr"), says("moved the files of the earlier run to backup/net_run_1"));
  EXPECT_EQ(second.at("earlier_run"), "backup/net_run_1");
  EXPECT_EQ(second.at("weights"), "backup/net_final.weights");
  EXPECT_TRUE(files_of("backup/net_run_1") == first);
  EXPECT_THAT(project.files_in("backup"), Not(Contains("net_6.weights")));

  remove(project / "backup/net_last.weights");
  const Files rest = files_of("backup");
  trained("--resume");
  EXPECT_TRUE(files_of("backup/net_run_2") == rest);
  EXPECT_TRUE(files_of("backup/net_run_1") == first);
}

TEST_F(Runs, OtherFilesInTheFolderStay) {
  project.write("net_classes.names", project.read("net.names"));
  project.write("net.data", "train=train.txt\nnames=net_classes.names\nbackup=.\n");
  for (const char* name : {"net_2_last.weights", "net_big.weights", "net_notes.txt"}) project.write(name, "mine");
  project.write("net_416.weights", project.read("start.weights"));
  for (int run = 0; run < 2; ++run) trained("net_416.weights");
  EXPECT_THAT(project.files_in("."), IsSupersetOf({"net_classes.names", "net_2_last.weights", "net_big.weights",
                                                   "net_notes.txt", "net_416.weights"}));
}

TEST_F(Runs, OneThatStopsBeforeItsFirstSaveChangesNothing) {
  add_classifier();
  json_of("train pets other/net.cfg");
  const Files first = files_of("backup");
  ASSERT_TRUE(first.contains("net_classes.names"));
  rename(project / "pets/train/ant", project / "pets/train/yak");
  rename(project / "pets/valid/ant", project / "pets/valid/yak");
  TrainRequest classifier = {.data = project / "pets", .model = project / "other/net.cfg"};
  for (TrainRequest request : {classifier, project.request()}) {
    request.out = project / "backup";
    request.should_stop = [] { return true; };
    EXPECT_TRUE(train(request, {.device = "cpu"}).stopped);
  }
  Files now = files_of("backup");
  for (const char* name : {"net_stopped.weights", "net_stopped.state", "net_stopped-2.weights", "net_stopped-2.state"})
    EXPECT_EQ(now.erase(name), 1) << name;
  EXPECT_TRUE(now == first);
}

TEST_F(Runs, OneThatDivergesDisplacesNothing) {
  const Files first = first_run();
  project.edit("net.data", "saveweights=2\n", "");
  EXPECT_THAT(failure_of("train net.data net.cfg --set learning_rate=1e9 --set max_batches=50", 1), says("diverged"));
  EXPECT_TRUE(files_of("backup") == first);
}

TEST_F(Runs, FineTuningFromOnesOwnBestKeepsIt) {
  const Files first = first_run();
  trained("backup/net_best.weights --fine-tune");
  EXPECT_TRUE(files_of("backup/net_run_1") == first);
}

TEST_F(Runs, GoingOnFromAnOlderCheckpointKeepsTheLaterOnes) {
  const Files first = first_run();
  trained("backup/net_2.weights --set max_batches=5");
  EXPECT_TRUE(files_of("backup/net_run_1") == first);
  EXPECT_THAT(project.read("backup/net_metrics.jsonl"), ::testing::StartsWith(R"({"iteration":1,)"));
  EXPECT_THAT(project.files_in("backup"), IsSupersetOf({"net_2.weights", "net_4.weights", "net_best.weights"}));
  EXPECT_THAT(failure_of("train net.data net.cfg backup/net_6.weights", 2), says("backup/net_run_1/net_6.weights"));
}

TEST_F(Runs, GoingOnFromTheFinalWeightsIsTheSameRun) {
  const std::string unbroken = trained("start.weights --set max_batches=8 --out unbroken");
  first_run();
  EXPECT_TRUE(trained("backup/net_final.weights --set max_batches=8") == unbroken);
  EXPECT_THAT(project.files_in("backup"), Not(Contains("net_run_1")));
}

TEST_F(Runs, AFinishedOneIsKeptWhenItGoesOnWithOtherSettings) {
  for (const std::string how : {"backup/net_last.weights", "--resume"}) {
    remove_all(project / "backup");
    const Files first = first_run();
    trained(how + " --set max_batches=8 --set momentum=0.5");
    EXPECT_THAT(said, says("starting at iteration 7"));
    EXPECT_TRUE(files_of("backup/net_run_1") == first);
  }
}

TEST_F(Runs, ResumingACompleteOneReplacesNothing) {
  first_run();
  project.write("backup/net_best.weights", project.read("expected.weights"));
  project.write("scene.txt", "0 0.5 0.5 0.01 0.01\n");  // on which all weights tie
  for (const char* tag : {"2", "4", "6", "last", "best", "final"})
    remove(project / fmt::format("backup/net_{}.state", tag));
  const Files bare = files_of("backup");
  project.edit("net.cfg", "leaky", "mish");
  trained("--resume --set max_batches=6");
  EXPECT_TRUE(files_of("backup") == bare);
}

TEST_F(Runs, MetricsWithoutWeightsAreKeptUnlessTheyAreTheResumedRunsOwn) {
  const std::string metrics = first_run().at("net_metrics.jsonl");
  remove_all(project / "backup");
  project.write("backup/net_metrics.jsonl", metrics);
  trained("--resume");
  EXPECT_EQ(project.read("backup/net_run_1/net_metrics.jsonl"), metrics);

  remove_all(project / "backup");
  run("train net.data net.cfg --device cpu", preloading("mock_kill") + " FATAL_RENAME=1");
  ASSERT_NE(project.read("backup/net_metrics.jsonl"), "");
  trained("--resume");
  EXPECT_THAT(project.files_in("backup"), Not(Contains("net_run_1")));
}

TEST_F(Runs, ASizeThatWasSetIsNotDroppedInSilence) {
  first_run("--set width=96");
  EXPECT_THAT(failure_of("train net.data net.cfg backup/net_last.weights --set max_batches=8", 2),
              says("--set width=96"));
  trained("backup/net_last.weights --set max_batches=8 --set width=64");
}

TEST_F(Runs, ResumeRefusesAnotherModel) {
  rename(project.model(), project / "net-1.0.cfg");
  json_of("train net.data net-1.0.cfg --resume");
  const auto refusal_of = [&](std::string_view from, std::string_view to) {
    project.write("net-1.1.cfg", project.read("net-1.0.cfg"));
    project.edit("net-1.1.cfg", from, to);
    return resume_refusal("net.data net-1.1.cfg --set max_batches=9");
  };
  EXPECT_THAT(refusal_of("leaky", "mish"), says("net-1.0.cfg", "net-1.1.cfg:17", "activation=mish (was leaky)"));
  EXPECT_THAT(refusal_of("6,8,", "7,8,"), says("layer 7 (yolo)", "anchors=7,8"));
  EXPECT_THAT(refusal_of("filters=8", "filters=9"), says("filters=9 (was 8)"));
  EXPECT_THAT(refusal_of("width=64", "width=96"), says("width=96 (was 64)", "--set width=64"));
  EXPECT_THAT(refusal_of("rate=0.0002", "rate=0.0001"), says("learning_rate=0.0001 (was 0.0002)"));
}

TEST_F(Runs, ResumeRefusesOtherData) {
  first_run();
  project.edit("net.names", "red\ngreen", "green\nred");
  EXPECT_THAT(resume_refusal("net.data net.cfg --set max_batches=9"), says("class 0 is 'green'", "(was 'red')"));
  project.edit("net.names", "green\nred", "red\ngreen");
  project.write("scene.png", "P5 1 1 255 x");
  EXPECT_THAT(resume_refusal("net.data net.cfg --set max_batches=9"), says("the training images are others"));
}

TEST_F(Runs, ACompleteOneIsNotPassedOffAsOneWithOtherSettings) {
  first_run();
  EXPECT_THAT(resume_refusal("net.data net.cfg --set max_batches=6 --set momentum=0.5"), says("momentum=0.5"));
  EXPECT_THAT(resume_refusal("net.data net.cfg --set max_batches=6 --seed 5"), says("had the seed 0"));
}

TEST_F(Runs, ResumeTakesMoreImagesALongerScheduleAndAnotherPlace) {
  first_run();
  remove(project / "backup/net_final.weights");
  project.write("train.txt", "");
  for (const char* name : {"new/a.png", "new/b.png", "moved/scene.png"}) add_image(name, scene);
  trained("--resume --set max_batches=9 --set subdivisions=2 --set learning_rate=0.0001 --memory 100MiB");
  EXPECT_THAT(said, says("starting at iteration 7", "learning_rate=0.0001 (was 0.0002)", "mini-batches of 1 (was 2)"));
  EXPECT_THAT(project.files_in("backup"), Not(Contains("net_run_1")));
}

TEST_F(Runs, AnotherBatchNeverRewinds) {
  const Files first = first_run();
  EXPECT_THAT(resume_refusal("net.data net.cfg --set batch=8 --set max_batches=9"),
              says("batch=8 (was 2)", "--set batch=2"));
  trained("backup/net_last.weights --set batch=8 --set max_batches=9");
  EXPECT_THAT(said, says("starting at iteration 7"));
  EXPECT_TRUE(files_of("backup/net_run_1") == first);
}

TEST_F(Runs, EvalPredictAndExportUseWhatWasStored) {
  first_run("--set width=96 --set height=96");
  const auto exported = [&](const std::string& weights, const std::string& more = "") {
    return json_of(fmt::format("export net.cfg {} net.onnx {}", weights, more));
  };
  const auto shape = [](int height, int width) { return Json{"batch", 3, height, width}; };
  for (const std::string command : {"eval net.data net.cfg backup/net_4.weights",
                                    "predict net.cfg backup/net_best.weights scene.png --threshold 0.001"}) {
    const Json stored = json_of(command);
    EXPECT_THAT(project.read("stderr"), says("using width=96 height=96"));
    EXPECT_EQ(stored, json_of(command + " --set width=96 --set height=96"));
    EXPECT_NE(stored, json_of(command + " --set width=64 --set height=64"));
  }
  remove(project / "net.names");
  remove(project / "backup/net_last.state");
  copy_file(project / "backup/net_final.weights", project / "backup/chosen.weights");
  EXPECT_EQ(exported("backup/chosen.weights").at("input").at("shape"), shape(96, 96));
  EXPECT_EQ(exported("backup/chosen.weights").at("metadata").at("names"), R"(["red","green","blue"])");
  EXPECT_EQ(exported("backup/net_final.weights", "--set width=128").at("input").at("shape"), shape(96, 128));

  project.write("backup/net_2.weights", project.read("start.weights"));
  EXPECT_EQ(exported("backup/net_2.weights").at("input").at("shape"), shape(64, 64)) << "that state is not theirs";
  project.edit("net.cfg", "width=64", "width=32");
  EXPECT_EQ(exported("backup/net_final.weights").at("input").at("shape"), shape(64, 32));
  project.edit("net.cfg", "leaky", "mish");
  exported("backup/net_final.weights");
  EXPECT_THAT(project.read("stderr"), says("warning: ", "activation=mish (was leaky)"));
}

TEST_F(Runs, TheClassesThatWereSetAreStoredToo) {
  project.write("net.names", "a\nb\nc\nd\n");
  project.edit("net.data", "classes=3", "classes=4");
  trained("--set classes=4");
  EXPECT_EQ(json_of("eval net.data net.cfg backup/net_best.weights").at("classes").size(), 4);
  json_of("partial net.cfg backup/net_best.weights net.conv.7 7");
}

TEST_F(Runs, AClassifiersValidationFolderIsReadByTheStoredNames) {
  add_classifier();
  json_of("train pets other/net.cfg");
  remove_all(project / "pets/train");
  remove_all(project / "pets/valid/ant");
  EXPECT_EQ(json_of("eval pets other/net.cfg backup/net_final.weights").at("images"), 2);
}

TEST_F(Runs, SayWhatIsAheadAndEndWithTheBest) {
  const Json checked = json_of("check net.data net.cfg --set max_batches=5");
  EXPECT_EQ(checked.at("iterations"), 5);
  EXPECT_EQ(checked.at("epochs"), 10);
  const Outcome outcome = run("train net.data net.cfg --set max_batches=5 --device cpu");
  EXPECT_THAT(outcome.err, says("5 iterations are ahead, which is 10.0 epochs"));
  EXPECT_THAT(outcome.out, ::testing::ContainsRegex("\nBest: backup/net_best.weights, with mAP@0.5: [0-9.]+ %\n$"));
  const Json result = json_of("train net.data net.cfg start.weights");
  EXPECT_EQ(result.at("best").at("weights"), "backup/net_best.weights");
  EXPECT_EQ(result.at("best").at("map50"), result.at("map50"));
}

/// The mock ends the process at its nth rename, which is how every file reaches its place.
TEST_F(Runs, AKillAtAnyStepOfMovingAsideOrSavingChangesNoByte) {
  const Files first = first_run();
  copy(project / "backup", project / "first");
  const std::string command =
      "train net.data net.cfg --device cpu --deterministic --set max_batches=4 --set ema_alpha=0.9";
  ASSERT_EQ(run(command).exit_code, 0);
  Files unbroken = files_of("backup");
  const auto lines = std::ranges::count(unbroken.extract("net_metrics.jsonl").mapped(), '\n');
  int kills = 0;
  for (;; ++kills) {
    SCOPED_TRACE(kills);
    remove_all(project / "backup");
    copy(project / "first", project / "backup");
    if (run(command, fmt::format("{} FATAL_RENAME={}", preloading("mock_kill"), kills + 1)).exit_code == 0) break;
    ASSERT_EQ(run(command + " --resume").exit_code, 0) << project.read("stderr");
    Files resumed = files_of("backup");
    EXPECT_EQ(std::ranges::count(resumed.extract("net_metrics.jsonl").mapped(), '\n'), lines);
    EXPECT_TRUE(resumed == unbroken);
    EXPECT_TRUE(files_of("backup/net_run_1") == first);
    EXPECT_THAT(project.files_in("backup"), Not(Contains("net_run_2")));
  }
  RecordProperty("kills", std::to_string(kills));
  EXPECT_GT(kills, 30);
}

}  // namespace
}  // namespace snugnet::testing
