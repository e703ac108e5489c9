// Projects as people really have them: each is read rightly, or refused with advice that works.

#include <fmt/format.h>
#include "api/users_project.hpp"
#include "image/image_files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class OrdinaryProject : public UsersProject {
 protected:
  /// `train` and `check` must both give it.
  void expect_warning(const std::string& words, const std::string& more = "") {
    trained(more);
    EXPECT_THAT(said, HasSubstr(words));
    EXPECT_THAT(json_of(fmt::format("check {} {}", inputs, more)).at("warnings").dump(), HasSubstr(words));
  }

  /// Runs the command that a message has between backticks.
  void follow_advice(const std::string& message) const {
    const size_t start = message.find('`') + 1;
    const std::string command = message.substr(start, message.find('`', start) - start);
    EXPECT_EQ(project.shell(fmt::format("PATH='{}':$PATH; {}", build_folder().string(), command)).exit_code, 0)
        << message;
  }

  std::vector<double> rates() const {
    std::vector<double> found;
    std::istringstream lines(project.read("net_metrics.jsonl"));
    for (std::string line; std::getline(lines, line);) {
      if (const Json record = Json::parse(line); record.contains("loss")) found.push_back(record.at("learning_rate"));
    }
    return found;
  }
};

TEST_F(OrdinaryProject, TheScheduleFollowsTheRunsLength) {
  project.edit("net.cfg", "max_batches=3", "max_batches=6000\nburn_in=1000\nsteps=4800,5400\nscales=.1,.1");
  project.edit("net.cfg", "policy=constant", "policy=steps");
  for (const char* length : {"--set max_batches=30", "--set epochs=60"}) {
    trained(length);
    EXPECT_THAT(said, says("warms up until iteration 5, and steps at 24, 27"));
    const std::vector<double> rate = rates();
    ASSERT_EQ(rate.size(), 30);
    EXPECT_LT(rate[3], 2e-4);
    EXPECT_FLOAT_EQ(rate[4], 2e-4);
    EXPECT_FLOAT_EQ(rate[23], 2e-5);
    EXPECT_FLOAT_EQ(rate[29], 2e-6);
  }
  project.edit("net.cfg", "max_batches=6000", "max_batches=3");
  expect_warning("net.cfg:11: burn_in=1000: the run ends at iteration 3, inside its burn-in");
  expect_warning("net.cfg:12: steps=4800,5400: the run ends at iteration 3");
}

TEST_F(OrdinaryProject, AClassThatValidationLacksIsLeftOutAndNamed) {
  trained("start.weights --set max_batches=200");
  project.write("other.png", scene);
  project.write("other.txt", "0 0.1787 0.2047 0.1913 0.1531\n1 0.664 0.2898 0.424 0.2845\n");
  project.write("valid.txt", "other.png\n");
  project.edit("net.data", "valid=train.txt", "valid=valid.txt");
  const Json ours = json_of("eval net.data net.cfg net_final.weights");
  const double sum =
      ours["classes"][0]["average_precision"].get<double>() + ours["classes"][1]["average_precision"].get<double>();
  ASSERT_GT(sum, 0);
  EXPECT_DOUBLE_EQ(ours.at("map50"), sum / 2);
  EXPECT_EQ(ours.at("classes_left_out"), Json{"blue"});
  EXPECT_DOUBLE_EQ(json_of("detector map net.data net.cfg net_final.weights").at("map50"), sum / 3);
  EXPECT_THAT(run("eval net.data net.cfg net_final.weights").out, says("no box here: blue"));
  expect_warning("nowhere in the validation set");
}

TEST_F(OrdinaryProject, BoxesByTheirCornersAreRefused) {
  project.write("scene.txt",
                "0 0.08 0.13 0.19 0.15\n1 0.45 0.1 0.42 0.28\n2 0.19 0.39 0.53 0.5\n0 0.75 0.78 0.1 0.13\n");
  EXPECT_THAT(refusal("misplaced boxes"),
              says("top-left corner", "3 of 4 boxes", "scene.txt:1", "Add half of the width"));
  project.write("scene.txt",
                "0 0.08 0.13 0.27 0.28\n1 0.45 0.15 0.87 0.43\n2 0.19 0.39 0.72 0.89\n0 0.75 0.78 0.85 0.91\n");
  EXPECT_THAT(refusal("misplaced boxes"), says("two corners"));
  project.write("scene.txt", "0 0.05 0.5 0.2 0.2\n1 0.95 0.5 0.2 0.2\n2 0.5 0.05 0.2 0.2\n0 0.5 0.95 0.2 0.2\n");
  expect_warning("clipped 4 boxes");

  const auto times = [&](int count, std::string_view line) {
    return fmt::format("{}", fmt::join(std::vector(count, line), ""));
  };
  project.write("scene.txt", times(12, "0 0.02 0.4 0.12 0.2\n") + times(100, "1 0.4 0.4 0.1 0.1\n"));
  expect_warning("clipped 12 boxes");
  project.write("scene.txt", times(12, "0 0.1 0.9 0.8 0.7\n") + times(12, "1 0.4 0.4 0.1 0.1\n"));
  EXPECT_THAT(refusal("misplaced boxes"), says("in that order"));
}

TEST_F(OrdinaryProject, TwoImagesCannotShareALabelFile) {
  add_image("scene.png", scene);
  EXPECT_TRUE(json_of("check net.data net.cfg").at("ok")) << "one image may stand twice";
  add_image("scene.jpg", scene);
  EXPECT_THAT(refusal("shared labels"), says("scene.png and scene.jpg both have scene.txt"));
  for (const char* part : {"train", "valid"}) {
    project.write(Path(part) / "1.png", scene);
    project.write(part + std::string(".txt"), part + std::string("/1.png\n"));
  }
  project.write("labels/1.txt", project.read("scene.txt"));
  project.edit("net.data", "valid=train.txt", "valid=valid.txt");
  EXPECT_THAT(refusal("shared labels"), says("train/1.png and valid/1.png both have labels/1.txt"));
}

TEST_F(OrdinaryProject, ThatWasMovedIsFoundWithOneNote) {
  const std::string clean = trained();
  add_image("obj_train_data/a.png", scene);
  project.write("net.data", "classes=3\ntrain=data/train.txt\nvalid=data/train.txt\nnames=data/net.names\n");
  for (const char* entry :
       {"data/obj_train_data/a.png", "/content/old/obj_train_data/a.png", R"(C:\me\obj_train_data\a.png)"}) {
    project.write("train.txt", entry);
    EXPECT_TRUE(trained() == clean) << said;
    EXPECT_THAT(said, HasSubstr("is taken to be"));
    EXPECT_EQ(said.find("is taken to be"), said.rfind("is taken to be"));
  }
  project.write("net.data", "classes=3\ntrain=train.txt\n");
  project.write("a.png", scene);
  EXPECT_THAT(refusal("missing images"), says("which may be obj_train_data/a.png or a.png"));
  project.write("train.txt", "obj_train_data/scene.png\n");
  EXPECT_THAT(refusal("missing images"), says("cannot find 1 image")) << "its folder is there";
  project.write("train.txt", "day/scene.png\nnight/scene.png\n");
  EXPECT_THAT(refusal("list"), says("train.txt:2: ", "cannot be an image of both"));
}

TEST_F(OrdinaryProject, AWebpImageIsReadWhateverItsName) {
  const std::string clean = trained();
  const std::string webp = webp_file(read_image(project / "scene.png", 3), true);
  project.write("train.txt", "");
  add_image("photo.jpg", webp);
  EXPECT_TRUE(trained() == clean) << said;
  project.write("photo.jpg", webp.substr(0, webp.size() / 2));
  EXPECT_THAT(refusal("damaged images"), says("photo.jpg", "cut short"));
}

TEST_F(OrdinaryProject, AValidationListThatIsNotThereIsRefused) {
  project.edit("net.data", "valid=train.txt", "valid=test.txt");
  const auto named = says("net.data:3: cannot find the validation list 'test.txt'");
  EXPECT_THAT(refusal("list"), named);
  EXPECT_THAT(failure_of("detector train net.data net.cfg -map", 2), named);
  EXPECT_THAT(failure_of("eval net.data net.cfg start.weights", 2), named);
  json_of("detector train net.data net.cfg");
  EXPECT_THAT(project.read("stderr"), named);
}

TEST_F(OrdinaryProject, TrainGivesTheWarningsOfCheck) {
  expect_warning("1 image is in the training set too");
  expect_warning("--set batch=1: each update sees one image", "--set batch=1");
  project.edit("net.cfg", "jitter=0", "max=3");
  expect_warning("an image has 4 boxes, but a sample keeps only 3");
  project.edit("net.data", "backup=.", "backup=C:/runs");
  expect_warning("net.data:5: 'C:/runs' is a path for Windows");
  project.edit("net.data", "C:/runs", "~/runs");
  run("train net.data net.cfg --device cpu", "HOME=$PWD/home");
  EXPECT_TRUE(exists(project / "home/runs/net_final.weights"));
}

TEST_F(OrdinaryProject, WeightsOfAnEditedModelSayWhereTheyPart) {
  json_of("partial net.cfg start.weights 'my net.conv.6' 6");
  const Weights given = project.weights("start.weights");
  EXPECT_THAT(refusal("weights", "'my net.conv.6' --set channels=1"), says("3 channels", "layer 0", "--fine-tune"));
  trained("'my net.conv.6' --set channels=1 --fine-tune");
  EXPECT_THAT(said, says("loaded 5 of 8 layers"));

  project.edit("net.cfg", "filters=16\nsize=3\nstride=2", "filters=12\nsize=3\nstride=2");
  const std::string message = refusal("weights", "'my net.conv.6'");
  EXPECT_THAT(message, says("layer 4 (convolution), net.cfg:41", "16 filters"));
  follow_advice(message);
  trained("net.conv.4 --set learning_rate=0");
  EXPECT_EQ(project.layer_in("net_final.weights", 2), layer_values(project.network(), given, 2));
  EXPECT_THAT(failure_of("partial net.cfg 'my net.conv.6' more 5", 2), says("another model"));
  project.edit("net.cfg", "filters=12\nsize=3", "filters=16\nsize=5");
  EXPECT_THAT(refusal("weights", "'my net.conv.6'"), says("layer 4 (convolution)", "snugnet partial"));
}

TEST_F(OrdinaryProject, HankAisCommandLinesRun) {
  json_of("detector net.cfg --dont-show train start.weights net.data -MAP -saveweights 2 --no-colour --show-details");
  EXPECT_TRUE(exists(project / "net_2.weights") && exists(project / "net_best.weights"));
  const Outcome logged = run("detector map start.weights net.cfg net.data -log out.log -nogpu --iou-thresh=0.25");
  EXPECT_THAT(logged.out, HasSubstr("mAP@0.25"));
  EXPECT_EQ(project.read("out.log"), logged.out);

  const std::string test = "detector test scene.png net.names start.weights net.cfg --threshold 0.1 -dontfuse ";
  const auto objects = [&](const std::string& more) { return json_of(test + more).at("images").at(0).at("objects"); };
  EXPECT_LT(objects("-nms 0.01").size(), objects("").size());
  EXPECT_THAT(objects("--skip-classes=0,2-5").dump(),
              ::testing::AllOf(HasSubstr("green"), Not(HasSubstr("red")), Not(HasSubstr("blue"))));
}

TEST_F(OrdinaryProject, AdviceCanBeFollowed) {
  project.write("cfg/coco.data", "classes=80\nnames=data/coco.names\n");
  EXPECT_THAT(json_of("detect net.cfg start.weights scene.png -thresh 0.1").dump(), HasSubstr("green"));
  for (const auto& [file, kind] :
       {std::pair("best.pt", "PyTorch"), {"a.onnx", "ONNX"}, {"a.safetensors", "safetensors"}}) {
    project.write(file, scene);
    for (const char* command : {"plan {}", "train net.data {} start.weights"})
      EXPECT_THAT(failure_of(fmt::format(fmt::runtime(command), file), 2),
                  says(kind, "MODEL is a built-in model, a Darknet .cfg file"));
  }
  EXPECT_THAT(failure_of("train net.data best.pt", 2), says("PyTorch"));
  EXPECT_THAT(failure_of("train net.data start.weights", 2), says("no built-in model", "Name their MODEL"));
  EXPECT_EQ(run("help train").out, run("train --help").out);
  EXPECT_THAT(refusal("memory", "--set batch=1048576 --memory 1GiB", 3), says("batch=1048576"));

  add_image("my images/a.png", scene);
  project.write("net.data", "classes=3\ntrain=my images\n");
  follow_advice(refusal("list"));
  project.write("net.data", "classes=3\ntrain=train-images.txt\n");
  EXPECT_EQ(json_of("check net.data net.cfg").at("sets").at("training").at("images"), 1);
}

TEST_F(OrdinaryProject, ACodePageIsRefusedInANameButHarmlessInAComment) {
  const std::string clean = trained();
  const std::string cat = "\xEA\xEE\xF2";  // in Windows-1251
  for (const char* file : {"net.cfg", "net.data", "train.txt", "scene.txt"})
    project.write(file, project.read(file) + "\n# " + cat);
  EXPECT_TRUE(trained() == clean) << said;
  EXPECT_TRUE(trained("--resume") == clean) << said;

  project.edit("net.names", "green", cat);
  EXPECT_THAT(failure_of("train net.data net.cfg", 2), says("net.names:2: ", "save it as UTF-8"));
  EXPECT_THAT(failure_of("predict net.cfg start.weights scene.png", 2), says("net.names:2: "));
  project.edit("net.names", cat, "green");
  project.write("train.txt", "scene.png\n" + cat + ".png\n");
  EXPECT_THAT(refusal("list"), says("train.txt:2: ", "save it as UTF-8"));
  project.edit("net.data", "backup=.", "backup=" + cat);
  EXPECT_THAT(refusal("data"), says("net.data:5: ", "save it as UTF-8"));
}

}  // namespace
}  // namespace snugnet::testing
