// No output lands on an input, and each goes through links, pipes and devices.

#include "api/users_project.hpp"
#include "image/image.hpp"

namespace snugnet::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Outputs : public UsersProject {
 protected:
  static constexpr const char* test = "detector test net.data net.cfg start.weights";

  void expect_spared(const std::string& arguments, const Path& file) const {
    const std::string before = project.read(file);
    EXPECT_THAT(failure_of(arguments, 2), HasSubstr("would replace")) << arguments;
    EXPECT_TRUE(project.read(file) == before) << arguments;
  }
};

TEST_F(Outputs, NeverReplaceAnInput) {
  create_symlink(project / "start.weights", project / "link");
  create_hard_link(project.model(), project / "hard");
  for (const char* file :
       {"start.weights", "net.cfg", "./net.data", "net.names", "train.txt", "scene.png", "scene.txt", "link", "hard"}) {
    for (const char* flag : {"-out", "-log"}) expect_spared(fmt::format("{} scene.png {} {}", test, flag, file), file);
  }
  project.write("list", "scene.png\n");
  expect_spared(fmt::format("{} -out list < list", test), "list");
  project.write("photo", scene);
  project.write("list", "photo\n");
  expect_spared(fmt::format("{} -out photo < list", test), "photo");

  project.write("scene-boxes.jpg", scene);
  expect_spared("predict net.cfg start.weights scene.png scene-boxes.jpg --out .", "scene-boxes.jpg");
  expect_spared("train net.data net.cfg --chart scene.png", "scene.png");
  add_image("aug_1.jpg", scene);
  expect_spared("train net.data net.cfg --samples .", "aug_1.jpg");
  rename(project / "train.txt", project / "anchors.txt");
  project.write("net.data", "train=anchors.txt\nvalid=anchors.txt\nnames=net.names\nresults=.\n");
  expect_spared("detector calc_anchors net.data -width 64 -height 64", "anchors.txt");
  project.edit("net.names", "red", "chors");
  expect_spared("detector valid net.data net.cfg start.weights -out an", "anchors.txt");
}

TEST_F(Outputs, NeverReplaceTheFilesOfARun) {
  trained();
  expect_spared("partial net.cfg start.weights net_best.weights 3", "net_best.weights");
  expect_spared(fmt::format("{} scene.png -out net_metrics.jsonl", test), "net_metrics.jsonl");
  expect_spared("plan net.cfg --card t4 --html net_last.state", "net_last.state");
}

TEST_F(Outputs, GoThroughLinksPipesAndStandardOutput) {
  const std::string command = fmt::format("{} scene.png -nogpu -out ", test);
  run(command + "plain.json");
  const std::string json = project.read("plain.json");
  create_symlink(project.write("far/result.json", "old"), project / "link.json");
  run(command + "link.json");
  EXPECT_EQ(project.read("far/result.json"), json);

  EXPECT_EQ(run(command + "pipe && wait", "mkfifo pipe; cat pipe > heard &").exit_code, 0);
  EXPECT_EQ(project.read("heard"), json);
  EXPECT_TRUE(is_fifo(project / "pipe"));
  // A link of the test's own, so that a fault cannot harm /dev.
  std::filesystem::create_symlink("/proc/self/fd/1", project / "out");
  EXPECT_THAT(run(command + "out").out, says("Predicted in", json));
}

TEST_F(Outputs, SavedLabelsGoWhereTheLabelLivesAndKeepTheEarlierOne) {
  const std::string drawn = project.read("scene.txt");
  project.write("images/a.png", scene);
  project.write("images/new.png", scene);
  project.write("labels/a.txt", drawn);
  for (const auto& [image, label] : {std::pair("scene.png", "scene.txt"), {"images/a.png", "labels/a.txt"}}) {
    for (const char* threshold : {"0.1", "0.1", "0.99"})
      json_of(fmt::format("{} {} -save_labels -thresh {}", test, image, threshold));
    EXPECT_EQ(project.read(label), "");
    EXPECT_EQ(project.read(label + std::string(".1")), drawn);
    EXPECT_NE(project.read(label + std::string(".2")), "");
    EXPECT_FALSE(exists(project / (label + std::string(".3"))));
  }
  json_of(fmt::format("{} images/new.png -save_labels", test));
  EXPECT_TRUE(exists(project / "labels/new.txt"));
  EXPECT_THAT(project.files_in("images"), ::testing::ElementsAre("a.png", "new.png"));
}

TEST_F(Outputs, ControlCharactersInANameAreSpeltOut) {
  project.edit("net.names", "red", "\x1B[2Jr\xC2\x9B");
  for (const char* command :
       {"check net.data net.cfg", "eval net.data net.cfg start.weights", "eval net.data net.cfg start.weights --json",
        "detector map net.data net.cfg start.weights", "predict net.cfg start.weights scene.png --threshold 0.01"}) {
    EXPECT_THAT(run(command + std::string(" --device cpu")).out, HasSubstr(R"(\u001b[2Jr\u009b)")) << command;
  }
  project.write("train.txt", "\x1B[2J.png\n");
  EXPECT_THAT(run("train net.data net.cfg").err, ::testing::AllOf(HasSubstr("[2J.png"), Not(HasSubstr("\x1B"))));
}

TEST_F(Outputs, ADrawingTooWideForAJpegNamesItsImage) {
  write_image(project / "wide.png", {{1, 2, 70000}, std::vector<uint8_t>(140000)});
  const std::string command = "predict net.cfg start.weights wide.png --threshold 0.9";
  EXPECT_EQ(json_of(command).at("images").at(0).at("drawing"), "predictions/wide-boxes.png");
  EXPECT_THAT(failure_of(command + " --out a.jpg", 2), says("wide.png: ", "70000 x 2", ".png."));
}

TEST_F(Outputs, ImageIdsStayDistinct) {
  const auto ids_of = [&](std::initializer_list<const char*> images) {
    project.write("train.txt", "");
    for (const char* name : images) add_image(name, scene);
    project.write("net.data", "valid=train.txt\nnames=net.names\neval=coco\n");
    json_of("detector valid net.data net.cfg start.weights");
    std::set<Json> ids;
    for (const Json& found : Json::parse(project.read("results/coco_results.json"))) ids.insert(found.at("image_id"));
    return Json(ids).dump();
  };
  EXPECT_EQ(ids_of({"val_001.png", "val_002.png"}), "[1,2]");
  EXPECT_EQ(ids_of({"a_1.png", "b_1.png"}), R"(["a_1","b_1"])");
  EXPECT_EQ(ids_of({"day/1.png", "night/1.png"}), R"(["day/1","night/1"])");
  EXPECT_EQ(ids_of({"frame.001.png", "frame.002.png"}), R"(["frame.001","frame.002"])");
  project.edit("net.data", "eval=coco", "");
  json_of("detector valid net.data net.cfg start.weights");
  EXPECT_THAT(project.read("results/comp4_det_test_red.txt"), says("frame.001 ", "frame.002 "));
}

TEST_F(Outputs, AScoreAtAnotherIouSaysSo) {
  EXPECT_EQ(json_of("eval net.data net.cfg start.weights --iou 0.75").at("metric"), "mAP@0.75");
  EXPECT_EQ(json_of("detector train net.data net.cfg -map -iou_thresh 0.75").at("metric"), "mAP@0.75");
  EXPECT_THAT(project.read("net_metrics.jsonl"), HasSubstr(R"("iou_threshold":0.75)"));
}

}  // namespace
}  // namespace snugnet::testing
