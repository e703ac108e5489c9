// Whole runs of the built-in models, made tiny.

#include "api/built_in_data.hpp"
#include "api/command_line.hpp"
#include "formats/built_in/family.hpp"
#include "formats/model_file.hpp"
#include "formats/safetensors/weights.hpp"
#include "hub/mock_hub.hpp"
#include "support/devices.hpp"

namespace snugnet::testing {
namespace {

class BuiltIn : public CommandLine {
 protected:
  static constexpr const char* backbone = "mobilenetv3_small_100";  // the lightest

  void SetUp() override {
    ColouredBlocks{}.write_boxes(project / "boxes");
    ColouredBlocks{}.write_classes(project / "classes");
  }

  /// Threads only wait for each other at this size.
  Json result_of(const std::string& arguments, const std::string& environment = "") {
    const Outcome outcome = run(arguments + " --device cpu --deterministic --json", "OMP_NUM_THREADS=1 " + environment);
    EXPECT_EQ(outcome.exit_code, 0) << arguments << "\n" << outcome.err;
    said = outcome.err;
    return Json::parse(outcome.out);
  }

  std::string bytes_of(const Json& run) const { return project.read(run.at("weights").get<std::string>()); }

  static std::string length(int iterations) { return fmt::format(" --set max_batches={} ", iterations); }

  static Network network_of(const char* model, const char* classes) {
    const std::vector<Override> overrides = {{"backbone", backbone}, {"classes", classes}};
    return read_model_file(model, overrides, Options().warn).network;
  }

  /// As timm would save its classifier.
  Weights write_backbone(const Path& file) const {
    const Network network = network_of("classifier-small", "10");
    Weights weights = initial_weights(network, 5);
    create_directories((project / file).parent_path());
    write_safetensors_weights(project / file, network, weights);
    return weights;
  }

  std::string size = " --set width=64 --set height=64 --set batch=4 ";
  std::string tiny = size + "--set backbone=" + backbone + " ";
  std::string detector = "train boxes --from-scratch --set neck=16 --set depth=1" + tiny;
  std::string said;
};

TEST_F(BuiltIn, ADetectorLearnsFromScratchAndThenServesEveryCommand) {
  const Json run =
      result_of(detector + length(100) + "--set learning_rate=0.005 --set batch=8 --set zoom=1 --set mosaic_share=0");
  EXPECT_THAT(said, says("recipe: width=64 height=64 batch=8 max_batches=100", "%; mAP@0.5:0.95: "));
  EXPECT_GT(run.at("map50"), 0.9);
  EXPECT_GT(run.at("map50_95"), 0.4);
  const std::string weights = " " + run.at("weights").get<std::string>();
  EXPECT_EQ(result_of("eval boxes" + weights).at("map50_95"), run.at("map50_95"));

  const auto objects = [&](const std::string& options) {
    return result_of("predict" + weights + " boxes/images/boxes1.png --no-draw " + options)
        .at("images")[0]
        .at("objects");
  };
  const Json found = objects("--threshold 0.01 --set nms=0.3");
  const TargetBox truth = ColouredBlocks{}.draw(1).second;
  const std::vector<float> box = found.at(0).at("box");
  EXPECT_EQ(found.at(0).at("class_id"), truth.class_id);
  EXPECT_GT(iou(Box{box[0], box[1], box[2], box[3]}, truth.box), 0.5F);
  EXPECT_GT(objects("--threshold 0.01 --set nms=0.3 --nms 1").size(), found.size());
  EXPECT_EQ(objects("--threshold 0.01 --set nms=1 --nms 0.3"), found);
  EXPECT_EQ(result_of("export" + weights + " net.onnx --set nms=0.3").at("metadata").at("nms_threshold"), "0.3");

  // Other images of the same classes start from all that it has learnt, and other classes from all but the last layers.
  ColouredBlocks{.images = 30}.write_boxes(project / "more");
  const Json tuned = result_of("train more" + weights + size + length(1) + "--set learning_rate=0 --out tuned");
  EXPECT_THAT(said, says("fine-tuning", "starting at iteration 1"));
  EXPECT_GT(tuned.at("map50"), 0.9);
  ColouredBlocks{.classes = 3}.write_boxes(project / "others");
  const Json other = result_of("train others" + weights + size + length(1) + "--out other");
  EXPECT_THAT(said, says("fine-tuning", "trained for 2 classes"));
  EXPECT_EQ(result_of("eval others " + other.at("weights").get<std::string>()).at("classes").size(), 3);
}

TEST_F(BuiltIn, AClassifierLearnsFromScratch) {
  const Json run =
      result_of("train classes --from-scratch" + tiny + length(60) + "--set batch=8 --set learning_rate=0.002");
  EXPECT_EQ(run.at("top1"), 1);
  const std::string weights = run.at("weights");
  for (const auto& [image, name] : {std::pair("0red/0.png", "0red"), {"1green/1.png", "1green"}}) {
    const Json guesses = result_of(fmt::format("predict small {} classes/{} --no-draw", weights, image));
    EXPECT_EQ(guesses.at("images")[0].at("classes")[0].at("name"), name);
  }
  ColouredBlocks{.classes = 3}.write_classes(project / "three");
  EXPECT_EQ(result_of("train three " + weights + size + length(1) + "--out three-out").at("k"), 3);
  EXPECT_THAT(said, says("fine-tuning", "trained for 2 classes"));
}

TEST_F(BuiltIn, TrainsOnListsAndOnPackedSets) {
  EXPECT_EQ(result_of("train net.data --from-scratch" + tiny + length(1)).at("weights"),
            "./detector-small_final.weights");
  write_packed_digits(project, "digits", 8, 4);
  const std::string weights = result_of("train digits --from-scratch" + tiny + length(1)).at("weights");
  EXPECT_EQ(result_of("eval digits " + weights).at("classes").size(), 4);
}

TEST_F(BuiltIn, APretrainedBackboneIsLoadedAndItsConfigFollowed) {
  const Weights given = write_backbone("timm/model.safetensors");
  project.write("timm/config.json", fmt::format(R"({{"architecture": "{}"}})", backbone));
  project.write("timm/README.md", "---\nlicense: mit\n---\n");
  const Json run = result_of("train boxes --pretrained timm --set learning_rate=0" + size + length(1));
  EXPECT_THAT(said, says("starts from timm/model.safetensors (licence: mit)"));
  const Network network = network_of("detector-small", "2");
  Weights trained = initial_weights(network, 0);
  read_darknet_weights(project / run.at("weights").get<std::string>(), network, trained);
  for (const char* name : {"conv_stem.weight", "blocks.5.0.conv.weight"}) {
    EXPECT_EQ(trained.values[static_cast<size_t>(id_of(network, name))],
              given.values[static_cast<size_t>(id_of(network_of("classifier-small", "10"), name))]);
  }

  EXPECT_THAT(failure_of("train boxes --pretrained timm --set backbone=resnet18", 2), says(backbone, "resnet18"));
  rename(project / "timm/model.safetensors", project / "alone.safetensors");
  EXPECT_THAT(failure_of("train boxes --pretrained alone.safetensors --set backbone=resnet18" + size, 2),
              says("alone.safetensors", "--set backbone=NAME"));
  EXPECT_THAT(failure_of("train boxes alone.safetensors", 2), says("no built-in model", "--pretrained"));
}

TEST_F(BuiltIn, TheBackboneIsDownloadedOnceAndNotForARunThatGoesOn) {
  const std::string train = "train classes" + size + fmt::format("--set backbone=timm/{}.test", backbone);
  EXPECT_THAT(failure_of(train, 2), says("HF_HUB_OFFLINE", "--pretrained FOLDER", "--from-scratch"));
  write_backbone("served.safetensors");
  const MockHub hub(fmt::format("timm/{}.test", backbone), backbone, project.read("served.safetensors"));
  result_of(train + length(1), "no_proxy='*' HF_HUB_OFFLINE=0 XDG_CACHE_HOME=$PWD/caches HF_ENDPOINT=" + hub.url());
  EXPECT_THAT(said, says("downloading timm/", "(licence: apache-2.0)"));
  EXPECT_EQ(result_of("check" + train.substr(5), "XDG_CACHE_HOME=$PWD/caches").at("ok"), true);
  EXPECT_EQ(result_of("train classes --resume" + length(2)).at("iterations"), 2);
}

TEST_F(BuiltIn, AStoppedRunAndAnotherBudgetGiveTheSameBytes) {
  const std::string run = detector + length(12);
  const Json whole = result_of(run + "--out whole");
  const Json plan = result_of("plan boxes --set neck=16 --set depth=1" + tiny);
  const Json tight = result_of(fmt::format("{} --out tight --memory {}", run, plan.at("floor_bytes").dump()));
  EXPECT_EQ(whole.at("allocated_bytes"), plan.at("allocated_bytes"));
  EXPECT_LT(tight.at("allocated_bytes"), whole.at("allocated_bytes"));
  EXPECT_TRUE(bytes_of(tight) == bytes_of(whole));

  // The first line of progress comes after the first iteration.
  const Outcome stopped = this->run(run +
                                        "--device cpu --deterministic --json 2>log & run=$!; "
                                        "while ! grep -qs images/s log && kill -0 $run; do sleep 0.01; done; "
                                        "kill -TERM $run; wait $run",
                                    "OMP_NUM_THREADS=1");
  ASSERT_EQ(Json::parse(stopped.out).at("stopped"), true);
  EXPECT_TRUE(bytes_of(result_of("train boxes --resume")) == bytes_of(whole));
}

TEST_F(BuiltIn, AResultIsFineTunedAlsoOnItsOwnDataAndOneLineResumesThat) {
  result_of(detector + length(3));
  EXPECT_THAT(failure_of("train classes backup/detector-small_best.weights", 2), says("no boxes"));
  std::filesystem::copy(project / "backup/detector-small_best.weights", project / "backup/detector-small_ema.weights",
                        std::filesystem::copy_options::overwrite_existing);
  const std::string tune = "train boxes backup/detector-small_ema.weights --resume --set ema_alpha=0" + size;
  const Json tuned = result_of("train boxes backup/detector-small_ema.weights --set ema_alpha=0" + size + length(2));
  EXPECT_THAT(said, says("fine-tuning", "starting at iteration 1"));
  EXPECT_EQ(tuned.at("iterations"), 2);
  ASSERT_FALSE(exists(project / "backup/detector-small_ema.weights")) << "it has moved aside with its run";
  EXPECT_EQ(result_of(tune + length(4)).at("iterations"), 4);
  EXPECT_THAT(said, says("starting at iteration 3"));
}

TEST_F(BuiltIn, ResumeFindsTheSizeThatWasTrained) {
  const std::string weights = result_of("train classes medium --from-scratch" + tiny + length(1)).at("weights");
  EXPECT_EQ(result_of("train classes --resume" + length(2)).at("weights"), weights);
  EXPECT_THAT(said, says("classifier-medium's recipe", "starting at iteration 2"));
  EXPECT_THAT(failure_of("train boxes " + weights, 2), says("have boxes", "Leave out WEIGHTS"));
}

TEST_F(BuiltIn, AnEditToADescriptionIsNotLostOnARunThatGoesOn) {
  project.write("own.cfg", fmt::format("[classifier]\nbackbone={}\nwidth=64\nheight=64\ndecay=0.25\n", backbone));
  result_of("train classes own.cfg --from-scratch" + size + length(1));
  project.edit("own.cfg", "0.25", "0.125");
  result_of("train classes own.cfg --resume" + length(2));
  EXPECT_THAT(said, says("decay=0.125 (was 0.25)"));
}

TEST_F(BuiltIn, ASizeThatIsAskedForIsNotReplacedByThatOfTheWeights) {
  const std::string weights = result_of("train boxes --from-scratch" + size + length(1)).at("weights");
  EXPECT_THAT(failure_of("train boxes medium " + weights + size + length(2), 2), says("detector-small_final.weights"));
}

TEST_F(BuiltIn, PlanFitAndBenchTakeANameOrTheData) {
  const Json plan = result_of("plan classes" + tiny);
  EXPECT_THAT(said, says("classifier-small"));
  EXPECT_GT(plan.at("estimated_seconds"), 0);
  EXPECT_EQ(result_of("plan classifier-small --set classes=2" + tiny).at("device_bytes"), plan.at("device_bytes"));
  EXPECT_EQ(result_of("plan classes medium" + size).at("device_bytes"),
            result_of("plan classifier-medium --set classes=2" + size).at("device_bytes"));
  EXPECT_EQ(result_of("fit classes" + tiny).at("device_bytes"), plan.at("device_bytes"));
  EXPECT_EQ(result_of("bench classes --iterations 1" + tiny).at("allocated_bytes"), plan.at("allocated_bytes"));
  const Outcome table = run("plan classes/ --card t4 --sweep size=64,96 --format csv" + tiny);
  EXPECT_THAT(table.out, says("classifier-small,64", "classifier-small,96"));
  EXPECT_EQ(table.err, "");
  const std::string data_file = project.read("net.data");
  EXPECT_THAT(failure_of("plan net.data small --card t4 --html net.data" + tiny, 2), says("--html"));
  EXPECT_EQ(project.read("net.data"), data_file);
  EXPECT_THAT(failure_of("fit small --write copy.cfg", 2), says("no file to copy"));
  EXPECT_THAT(failure_of("plan boxes --framework darknet", 2), says("Darknet cannot run a built-in model"));
}

TEST_F(BuiltIn, ModelsListsEachWithItsMemoryAndSpeed) {
  std::vector<std::string> names;
  const Json listed = result_of("models" + size);
  for (const Json& model : listed.at("models")) {
    names.push_back(model.at("name"));
    EXPECT_THAT(model.at("backbone").get<std::string>(), says("/"));
    expect_positive(model.at("plan"), {"device_bytes", "floor_bytes", "estimated_seconds"});
  }
  EXPECT_EQ(names, built_in::model_names());
}

TEST_F(BuiltIn, OptionsThatContradictEachOtherAreRefused) {
  EXPECT_THAT(failure_of("train boxes --from-scratch --pretrained timm", 2), says("only one of them"));
  EXPECT_THAT(failure_of("train net.data net.cfg --pretrained timm", 2), says("for the built-in models"));
  EXPECT_THAT(failure_of("train boxes --set anchors=auto", 2), says("no anchors"));
  EXPECT_THAT(failure_of("train boxes --set max_batches=0", 2), says("no length", "max_batches"));
  EXPECT_THAT(failure_of("train boxes missing.weights", 2), says("no such file of weights"));
}

class LoadedDetector : public OnEachDevice {};
RUN_ON_EACH_DEVICE(LoadedDetector);

/// On a GPU, jobs share the process's limit on the stack, which compiled graphs rely on.
TEST_P(LoadedDetector, OutlivesLaterJobsOfItsProcess) {
  const ScratchFolder folder;
  const Path data = ColouredBlocks{}.write_boxes(folder / "boxes");
  const Options options = {.device = GetParam(),
                           .overrides = {{"width", "64"}, {"height", "64"}, {"batch", "4"}, {"max_batches", "2"}}};
  const Path weights = train({.data = data, .out = folder / "out", .from_scratch = true}, options).weights;
  const auto confidences = [&](const Predictor& predictor) {
    std::vector<float> found;
    for (const auto& object : predictor.predict(data / "images/boxes0.png", {.threshold = 1e-6F}).objects)
      found.push_back(object.confidence);
    return found;
  };
  const Predictor first({.weights = weights}, options);
  const std::vector<float> before = confidences(first);
  ASSERT_FALSE(before.empty());
  const Predictor second({.weights = weights}, options);
  EXPECT_EQ(confidences(first), before);
}

}  // namespace
}  // namespace snugnet::testing
