// Darknet's spellings, and the lines and files that scripts expect of them.

#include <regex>

#include "api/command_line.hpp"
#include "image/image.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

int count_lines(const std::string& text, const std::string& pattern) {
  const std::regex line(pattern);
  std::istringstream lines(text);
  int count = 0;
  for (std::string next; std::getline(lines, next);) count += std::regex_match(next, line) ? 1 : 0;
  return count;
}

class DarknetCommands : public CommandLine {
 protected:
  /// Through a link of Darknet's name, and expecting success.
  std::string darknet(const std::string& arguments, const Project& where) const {
    where.shell(fmt::format("ln -sf '{}' darknet", (build_folder() / "snugnet").string()));
    const Outcome outcome = where.shell("./darknet -nogpu " + arguments);
    EXPECT_EQ(outcome.exit_code, 0) << arguments << "\n" << outcome.err;
    return outcome.out;
  }
  std::string darknet(const std::string& arguments) const { return darknet(arguments, project); }

  const std::string files = " net.data net.cfg expected.weights ";
  const std::string real = R"(\d+\.\d{6})";
};

TEST_F(DarknetCommands, TrainAsDarkMarkCallsIt) {
  const std::string out =
      darknet("detector -map -dont_show train net.data -mjpeg_port 8090 net.cfg start.weights -show_imgs");
  EXPECT_EQ(count_lines(
                out, fmt::format(R"( \d: {0}, {0} avg loss, {0} rate, {0} seconds, \d+ images, {0} hours left)", real)),
            3);
  EXPECT_THAT(out, HasSubstr(" 1: " + project.read("expected-loss.txt").substr(0, 5)));
  EXPECT_EQ(count_lines(out, R"( mean_average_precision \(mAP@0.50\) = )" + real + " "), 1);
  EXPECT_THAT(project.read("stderr"),
              AllOf(HasSubstr("-mjpeg_port does nothing here"), HasSubstr("Saving weights to ./net_final.weights")));
  EXPECT_THAT(project.files_in("."), IsSupersetOf({"net_final.weights", "net_last.weights", "net_best.weights",
                                                   "chart.png", "chart_net.png", "aug_0.jpg", "aug_15.jpg"}));
  const std::vector<uint8_t> chart = read_image(project / "chart.png", 1).pixels;
  EXPECT_LT(std::ranges::count(chart, 255), 0.99 * static_cast<double>(chart.size()));
}

TEST_F(DarknetCommands, OurOwnOptionsWorkAnywhereToo) {
  const Json json =
      Json::parse(darknet("--set max_batches=2 detector --json train net.data net.cfg --out here --memory=1MiB"));
  EXPECT_EQ(json.at("iterations"), 2);
  EXPECT_FALSE(json.contains("map50")) << "as in Darknet, only -map validates";
  EXPECT_THAT(project.files_in("here"), AllOf(Contains("net_final.weights"), Not(Contains("net_best.weights"))));
}

TEST_F(DarknetCommands, MapGivesEvalsFigures) {
  const std::string out = darknet("detector map" + files + "-iou_thresh 0.1 -points 11 -thresh 0.2");
  const double map = json_of("eval" + files + "--iou 0.1 --points 11").at("map50");
  EXPECT_GT(map, 0);
  EXPECT_THAT(out, HasSubstr(fmt::format(" mean average precision (mAP@0.10) = {:f}, or {:.2f} % \n", map, 100 * map)));
  EXPECT_THAT(out, HasSubstr(" IoU threshold = 10 %, used 11 Recall-points"));
  EXPECT_EQ(count_lines(out, R"(class_id = \d, name = \w+, ap = \d+\.\d\d%   \t \(TP = \d+, FP = \d+\) )"), 3);
  EXPECT_EQ(count_lines(out, R"( for conf_thresh = 0.20, TP = \d+, FP = \d+, FN = \d+, average IoU = \d+\.\d\d % )"),
            1);
}

TEST_F(DarknetCommands, TestTakesPathsFromStandardInputAndGoesOnAfterABadOne) {
  copy_file(project / "scene.png", project / "a \"b\".png");
  project.write("list", "scene.png\r\n\nmissing.png\na \"b\".png");
  const Outcome outcome =
      run("detector test" + files + "-dont_show -ext_output -thresh 0.2 -out found.json -save_labels -nogpu < list");
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("missing.png"));

  const Json objects =
      json_of("predict net.cfg expected.weights scene.png --threshold 0.2").at("images")[0].at("objects");
  ASSERT_GT(objects.size(), 0);
  EXPECT_EQ(count_lines(outcome.out, "(Enter Image Path: )+.*png: Predicted in " + real + " milli-seconds."), 2);
  EXPECT_EQ(count_lines(outcome.out, R"(\w+: \d+%\t\(left_x: +-?\d+   top_y: +-?\d+   width: +\d+   height: +\d+\))"),
            2 * objects.size());
  const Json frame = Json::parse(project.read("found.json")).at(1);
  EXPECT_EQ(frame.at("frame_id"), 2);
  EXPECT_EQ(frame.at("filename"), "a \"b\".png");
  EXPECT_NEAR(frame.at("objects")[0].at("relative_coordinates").at("width").get<double>(),
              objects[0].at("box")[2].get<double>(), 2e-6);
  EXPECT_GT(count_lines(project.read("a \"b\".txt"), R"(\d( \d+\.\d{4}){4})"), 0);
  EXPECT_EQ(read_image(project / "predictions.jpg", 3).shape, read_image(project / "scene.png", 3).shape);
}

TEST_F(DarknetCommands, DetectTakesItsNamesFromCocosDataFile) {
  project.write("cfg/coco.data", "names=three.txt");
  project.write("three.txt", "same\nsame\nsame");
  EXPECT_GT(count_lines(darknet("detect net.cfg expected.weights scene.png -thresh 0.2"), R"(same: \d+%)"), 0);
  EXPECT_THAT(project.read("stderr"), HasSubstr("No window opens. The picture is predictions.jpg"));
}

TEST_F(DarknetCommands, ValidWritesVocsOrCocosFiles) {
  darknet("detector valid" + files);
  int lines = 0;
  ASSERT_EQ(project.files_in("results").size(), 3);
  for (const std::string& name : project.files_in("results")) {
    EXPECT_TRUE(name.starts_with("comp4_det_test_"));
    lines += count_lines(project.read("results/" + name), "scene( -?" + real + "){5}");
  }
  rename(project / "scene.png", project / "val_0042.png");
  project.write("train.txt", "val_0042.png");
  project.edit("net.data", "classes", "eval=coco\nresults=out\nclasses");
  darknet("detector valid" + files + "-out ours");
  const Json coco = Json::parse(project.read("out/ours.json"));
  EXPECT_EQ(coco.size(), lines);
  EXPECT_EQ(coco.at(0).at("image_id"), 42);
}

TEST_F(DarknetCommands, CalcAnchorsFindsTheBoxesSizes) {
  const std::string out = darknet("detector calc_anchors net.data -num_of_clusters 4 -width 100 -height 1000");
  EXPECT_EQ(project.read("anchors.txt"), " 10,132,  19,153,  42,284,  53,500");
  EXPECT_EQ(project.read("counters_per_class.txt"), "counters_per_class = 2, 1, 1");
  EXPECT_THAT(out, AllOf(HasSubstr(" avg IoU = 100.00 % "), HasSubstr("\nanchors =  10,132,")));
}

TEST_F(DarknetCommands, PartialKeepsTheFirstLayersAndNeverItsOwnSource) {
  darknet("partial net.cfg expected.weights net.conv.1 1");
  const Weights part = project.weights("net.conv.1");
  EXPECT_EQ(project.layer_in("net.conv.1", 0), project.layer_in("expected.weights", 0));
  EXPECT_NE(project.layer_in("net.conv.1", 2), project.layer_in("expected.weights", 2));
  EXPECT_EQ(part.images_seen, 0);
  EXPECT_THAT(failure_of("partial net.cfg net.conv.1 more 3", 2), HasSubstr("cover only 1 layers"));
  EXPECT_THAT(failure_of("partial net.cfg expected.weights ./expected.weights 1", 2), HasSubstr("would replace"));
}

TEST_F(DarknetCommands, ServeClassifiers) {
  const Project classifier("classifier");
  const std::string out = darknet("classifier train net.data net.cfg start.weights -topk -dontuse_opencv", classifier);
  EXPECT_EQ(
      count_lines(out,
                  fmt::format(R"(\d, \d\.000: {0}, {0} avg, {0} rate, {0} seconds, \d images, {0} hours left)", real)),
      3);
  EXPECT_EQ(darknet("classifier valid" + files, classifier), "0: top 1: 1.000000, top 2: 1.000000\n");
  const std::string guesses = darknet("classifier predict" + files + "scene.png", classifier);
  EXPECT_THAT(guesses, HasSubstr("milli-seconds.\nscene: 0."));
  EXPECT_EQ(count_lines(guesses, R"(\w+: )" + real), 2);
  EXPECT_EQ(count_lines(darknet("classifier predict" + files + "scene.png -t 3", classifier), R"(\w+: )" + real), 3);

  const Json json = Json::parse(darknet("classifier predict" + files + "scene.png --json", classifier));
  EXPECT_EQ(json.at("images")[0].at("classes")[0].at("name"), "scene");
  EXPECT_EQ(Json::parse(darknet("classifier valid" + files + "--json", classifier)).at("top1"), 1);
}

TEST_F(DarknetCommands, MapScoresTheTrainingListWhereThereIsNoOther) {
  project.write("net.data", "train=train.txt\nbackup=.");
  darknet("detector train net.data net.cfg start.weights -map");
  EXPECT_THAT(project.read("stderr"), HasSubstr("the scores are those of the training images"));
  EXPECT_THAT(project.files_in("."), Contains("net_best.weights"));
}

TEST_F(DarknetCommands, AClassifierNeverReplacesLabels) {
  const Project classifier("classifier");
  classifier.write("scene.txt", "kept");
  const Outcome outcome = classifier.shell(
      fmt::format("'{}' detector test{}scene.png -save_labels", (build_folder() / "snugnet").string(), files));
  EXPECT_THAT(outcome.err, HasSubstr("this model gives classes, so it is not a detector"));
  darknet("classifier predict" + files + "scene.png -save_labels", classifier);
  EXPECT_EQ(classifier.read("scene.txt"), "kept");
}

TEST_F(DarknetCommands, AClassifierKeepsTheNamesOfItsFolders) {
  const Project classifier("classifier");
  for (const char* name : {"ant", "bee", "cow"})
    classifier.write(fmt::format("set/train/{}/a.png", name), classifier.read("scene.png"));
  darknet("classifier train set net.cfg --out run", classifier);
  EXPECT_EQ(classifier.read("run/net_classes.names"), "ant\nbee\ncow\n");
  const std::string out = darknet("classifier predict set net.cfg run/net_final.weights scene.png -t 3", classifier);
  EXPECT_EQ(count_lines(out, "(ant|bee|cow): " + real), 3);
}

TEST_F(DarknetCommands, WhatIsNotThereIsSaid) {
  EXPECT_THAT(failure_of("detector draw net.data net.cfg", 2), HasSubstr("Snugnet has no `detector draw`"));
  EXPECT_THAT(failure_of("detector map" + files + "-tresh 0.5", 2), HasSubstr("Did you mean -thresh?"));
  EXPECT_THAT(failure_of("detector map" + files + "-thresh 25", 2), HasSubstr("-thresh takes a fraction"));
  EXPECT_THAT(failure_of("detector map net.data net.cfg", 2), HasSubstr("snugnet detector map --help"));
  EXPECT_THAT(failure_of("detector map" + files + "one two", 2), HasSubstr("not expected"));
  EXPECT_THAT(failure_of("classifier valid" + files, 2), HasSubstr("not a classifier"));
  EXPECT_THAT(failure_of("detector calc_anchors net.data", 2), HasSubstr("-width 416"));
}

}  // namespace
}  // namespace snugnet::testing
