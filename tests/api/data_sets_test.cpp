// Runs on data sets as they are downloaded: the model follows them, and they are given a validation set.

#include "api/command_line.hpp"
#include "data/folders.hpp"
#include "data/splits.hpp"

namespace snugnet::testing {
namespace {

class DownloadedRuns : public CommandLine {
 protected:
  DownloadedRuns() {
    write_shapes_data_set(project / "shapes", {48, 48}, 30, 0);
    project.write("tiny.cfg", read_file(source_folder() / "tests/api/tiny.cfg", "model"));
    project.write("set/classes.txt", "circle\nsquare\ntriangle\nstar\n");
    add_images(0, 20);
  }

  /// Returns how many of them are held out.
  int add_images(int first, int end) const {
    int held = 0;
    for (int index = first; index < end; ++index) {
      const std::string name = fmt::format("train-{}", index);
      project.write("set/images/" + name + ".png", project.read("shapes/images/" + name + ".png"));
      project.write("set/labels/" + name + ".txt", project.read("shapes/images/" + name + ".txt"));
      held += is_held_out(name) ? 1 : 0;
    }
    return held;
  }

  Json train(const std::string& more = "", int iterations = 2) const {
    return json_of(fmt::format("train set tiny.cfg {} --deterministic --set max_batches={}", more, iterations));
  }

  static constexpr const char* weights = "backup/tiny_final.weights";
};

TEST_F(DownloadedRuns, TrainAsTheirDataFileDoesAndStayAsTheyWere) {
  std::string list;
  images_under(project / "set", [&](const Path& image) { list += is_held_out(image) ? "" : image.string() + "\n"; });
  project.write("list.txt", list);
  project.write("own.data", "train=list.txt\nnames=set/classes.txt\nbackup=own\n");
  json_of("train own.data tiny.cfg --deterministic --set max_batches=2 --set classes=4");

  const std::string before = project.shell("find set -printf '%p %T@\\n'").out;
  train();
  EXPECT_THAT(project.read("stderr"), says("using classes=4", "held out"));
  EXPECT_TRUE(project.read(weights) == project.read("own/tiny_final.weights"));
  EXPECT_EQ(project.shell("find set -printf '%p %T@\\n'").out, before);
  EXPECT_THAT(failure_of("train set tiny.cfg --set classes=3", 2), says("it has 4 classes", "Leave out --set classes"));
}

TEST_F(DownloadedRuns, AreScoredOnWhatWasHeldOutAlsoAfterTheyGrow) {
  const int held = add_images(0, 20);
  train();
  const Json scores = json_of(fmt::format("eval set {}", weights));
  EXPECT_EQ(scores.at("images"), held);
  EXPECT_EQ(scores.at("classes").at(3).at("name"), "star");
  const int more = add_images(20, 30);
  EXPECT_EQ(json_of(fmt::format("eval set tiny.cfg {}", weights)).at("images"), held + more);

  // Other images are a test set, all of which counts.
  remove_all(project / "set/images");
  add_images(20, 30);
  EXPECT_EQ(json_of(fmt::format("eval set {}", weights)).at("images"), 10);
  EXPECT_THAT(failure_of("eval set tiny.cfg", 2), says("WEIGHTS is required"));
}

TEST_F(DownloadedRuns, NeverValidateOnImagesThatTheRunHasTrainedOn) {
  project.write("set/valid/other.png", project.read("shapes/images/train-29.png"));
  project.write("set/valid/other.txt", project.read("shapes/images/train-29.txt"));
  EXPECT_TRUE(train().contains("map50"));
  remove_all(project / "set/valid");
  EXPECT_FALSE(train("--resume", 4).contains("map50"));
  json_of(fmt::format("eval set {}", weights));
  EXPECT_THAT(project.read("stderr"), says("warning: ", "trained on these images"));

  // A state of version 1 says no more than none does.
  project.shell("rm backup/*.state");
  EXPECT_FALSE(train("--resume", 6).contains("map50"));
}

TEST_F(DownloadedRuns, KeepTheirFittedAnchorsWhenTheyGoOn) {
  project.edit("tiny.cfg", "mask=0\nanchors=12,12", "mask=1\nanchors=1,1, 2,2");
  project.edit("tiny.cfg", "num=1", "num=2");
  const auto anchors = [&] {
    const std::string said = project.read("stderr");
    const size_t start = said.find("anchors=");
    return said.substr(start, said.find(", ", said.find(", ", start) + 1) - start);
  };
  train("--set anchors=auto");
  const std::string fitted = anchors();
  EXPECT_THAT(fitted, ::testing::MatchesRegex("anchors=0.01,0.01, (9|1[0-5])[.0-9]*,(9|1[0-5])[.0-9]*"));
  add_images(20, 30);
  EXPECT_EQ(train("--set anchors=auto --resume", 4).at("iterations"), 4);
  EXPECT_EQ(anchors(), fitted);
  json_of(fmt::format("eval set tiny.cfg {}", weights));
  EXPECT_THAT(project.read("stderr"), says(fitted));
}

TEST_F(DownloadedRuns, FineTuneWeightsForOtherClassesAndLoseNoBox) {
  json_of("train shapes/shapes.data tiny.cfg --out first --set max_batches=2");
  project.edit("tiny.cfg", "jitter=", "max=1\njitter=");
  EXPECT_EQ(train("first/tiny_final.weights").at("iterations"), 2);
  EXPECT_THAT(project.read("stderr"), says("fine-tuning first/tiny_final.weights", "using max=4"));
}

TEST_F(DownloadedRuns, OfClassFoldersAloneAreGivenAValidationSetToo) {
  project.write("net.cfg", read_file(source_folder() / "tests/steps/classifier/net.cfg", "model"));
  int held = 0;
  for (int index = 0; index < 20; ++index) {
    const Path image = fmt::format("zip/vehicles/{}/{}.png", index % 2 == 0 ? "bus" : "train", index);
    project.write(image, project.read(fmt::format("shapes/images/train-{}.png", index)));
    held += is_held_out(image) ? 1 : 0;
  }
  const Json checked = json_of("check zip net.cfg");
  EXPECT_EQ(checked.at("names"), Json({"bus", "train"}));
  EXPECT_EQ(checked.at("sets").at("training").at("images"), 20 - held);
  const Json run = json_of("train zip net.cfg");
  const Json scores = json_of("eval zip backup/net_final.weights");
  EXPECT_EQ(scores.at("images"), held);
  EXPECT_EQ(scores.at("top1"), run.at("top1"));

  rename(project / "zip/vehicles/bus", project / "zip/vehicles/test");
  EXPECT_THAT(failure_of("train zip net.cfg", 2), says("hold no folder for each class"));
}

}  // namespace
}  // namespace snugnet::testing
