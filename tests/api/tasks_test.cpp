// Classifiers, pose models, the other optimisers and fine-tuning, as whole jobs.

#include <gmock/gmock.h>

#include <fstream>

#include "api/inputs.hpp"
#include "api/project.hpp"
#include "base/text.hpp"
#include "graph/starting_weights.hpp"
#include "image/canvas.hpp"
#include "maths/random.hpp"
#include "support/devices.hpp"
#include "support/packed_files.hpp"
#include "tasks/pose/joint_set.hpp"
#include "tasks/task.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

/// Writes MNIST's files, of bars that lie (class 0) or stand (class 1) anywhere.
void write_bars(const ScratchFolder& folder) {
  constexpr size_t side = 28;
  Random random(1, Draw::generated_data);
  for (const auto& [part, count] : {std::pair("train", 200U), {"t10k", 40U}}) {
    std::string images(count * side * side, 0);
    std::string labels;
    for (size_t image = 0; image < count; ++image) {
      const bool stands = random.coin();
      const size_t place = 6 + random.below(14);
      labels += stands ? '\1' : '\0';
      for (size_t cell = 0; cell < 60; ++cell) {
        const size_t along = 4 + cell / 3;
        const size_t across = place + cell % 3;
        images[(image * side + (stands ? along : across)) * side + (stands ? across : along)] = '\xFF';
      }
    }
    folder.write(fmt::format("{}-images-idx3-ubyte", part), idx_file({count, side, side}, images));
    folder.write(fmt::format("{}-labels-idx1-ubyte", part), idx_file({count}, labels));
  }
}

constexpr std::string_view bars_config = R"(
BATCH_SIZE = 10; CHANNELS = 1; CROP = 2; SCALE = 0; ROTATION = 10; DISTORTION = 2; HORIZONTAL = true;
[LAYER = DATA; NAME = data;]
[LAYER = CONVCFM; NAME = a; INPUT = data; KERNEL_SIZE = 5; KERNEL_AMOUNT = 8; initW = 0.1; NON_LINEARITY = NL_LRELU;]
[LAYER = POOLING; NAME = b; INPUT = a; POOLINGTYPE = max; SIZE = 11; SKIP = 11;]
[LAYER = ONE; NAME = c; INPUT = b;]
[LAYER = SOFTMAX; NAME = d; INPUT = c; NUM_CLASSES = 2; initW = 0.1;]
)";

/// Writes DeepPose's files, of two joints that are a red and a blue spot. A third is always in the middle, and unknown.
void write_spots(const ScratchFolder& folder) {
  Random random(2, Draw::generated_data);
  for (const auto& [part, count] : {std::pair("train", 200), {"test", 30}}) {
    std::string csv;
    for (int index = 0; index < count; ++index) {
      Image image = {{3, 40, 40}, std::vector<uint8_t>(values_in({3, 40, 40}), 100)};
      const std::string name = fmt::format("{}{}.png", part, index);
      csv += name;
      for (const Rgb& colour : {Rgb{255, 0, 0}, Rgb{0, 0, 255}}) {
        const Point spot = {random.uniform(6, 34), random.uniform(6, 34)};
        canvas::draw_line(image, spot, spot, 7, colour);
        csv += fmt::format(",{},{}", spot.x, spot.y);
      }
      csv += ",-1,-1\n";
      write_image(folder.write("images/" + name, ""), image);
    }
    folder.write(fmt::format("{}_joints.csv", part), csv);
  }
}

constexpr std::string_view spots_model =
    "[net]\nbatch=10\nwidth=16\nheight=16\nchannels=3\nstandardize=1\nflip=0\nepochs=20\ndecay=0.05\n"
    "[conv]\nfilters=8\nsize=3\nstride=2\nactivation=leaky\n[lrn]\n[connected]\noutput=6\nactivation=linear\n"
    "[joints]\njoints=3\nlimbs=0,1\ncrop_pad_inf=100\ncrop_pad_sup=100\n";

class Tasks : public OnEachDevice {
 protected:
  ScratchFolder folder;
};
RUN_ON_EACH_DEVICE(Tasks);

TEST_P(Tasks, ACudaCnnConfigLearnsFromIdxFiles) {
  write_bars(folder);
  const Path model = folder.write("Bars.txt", bars_config);
  for (const char* precision : {"fp32", "fp16"}) {
    Options options = repeatable_on(GetParam(), {{"epochs", "5"}, {"learning_rate", "0.01"}});
    options.precision = precision;
    const TrainResult trained = train({.data = folder.path(), .model = model, .out = folder / "out"}, options);
    EXPECT_EQ(trained.iterations, 100);
    EXPECT_FALSE(trained.map50);
    const ClassifierResult scores = evaluate({folder.path(), model, trained.weights}, options).classifier.value();
    EXPECT_EQ(scores.top1, trained.validation.value().score());
    EXPECT_GE(scores.top1, 0.95);
    EXPECT_GE(scores.top1_voted, 0.95);
    EXPECT_EQ(scores.top_k, 1);
  }
}

TEST_P(Tasks, APoseModelBeatsTheMeanPoseUnderEachOptimiser) {
  write_spots(folder);
  const Path model = folder.write("spots.cfg", spots_model);
  TrainResult trained;
  for (const auto& [optimiser, rate] : {std::pair("adagrad", "0.01"), {"adam", "0.002"}, {"momentum", "0.01"}}) {
    const std::string value = optimiser == std::string_view("momentum") ? "0.9" : "1";
    trained = train({.data = folder.path(), .model = model, .out = folder / "out", .samples = folder / "samples"},
                    repeatable_on(GetParam(), {{optimiser, value}, {"learning_rate", rate}}));
    const PoseResult scores = trained.validation.value().pose.value();
    // Two points drawn in a square of 28 lie 0.38 of its side from the middle.
    EXPECT_NEAR(scores.mean_pose_error, 0.38 * 28, 1.5);
    EXPECT_LT(scores.mean_error, scores.mean_pose_error / 2) << optimiser;
  }
  EXPECT_EQ(read_image(folder / "samples/aug_15.jpg", 3).shape, (Shape{3, 16, 16}));

  const Options options = repeatable_on(GetParam());
  EXPECT_EQ(evaluate({folder / "test_joints.csv", model, trained.weights}, options).pose->mean_error,
            trained.validation->pose->mean_error);
  const ImageResult image = predict({.model = model,
                                     .weights = trained.weights,
                                     .images = {folder / "images/test0.png"},
                                     .out = folder / "drawn"},
                                    options)
                                .images.at(0);
  EXPECT_EQ(image.drawing, folder / "drawn/test0-pose.jpg");
  ASSERT_EQ(image.joints.size(), 3);
  const Point truth = JointSet(folder / "test_joints.csv", 3, options.warn).joints(0).front();
  EXPECT_LT(std::hypot(40 * image.joints[0][0] - truth.x, 40 * image.joints[0][1] - truth.y), 6);
}

TEST_P(Tasks, TheMovingAverageIsSavedAndTakenOverBeforeTheEnd) {
  const Project project("yolo-mse");
  project.edit("net.data", "classes", "saveweights=1\nclasses");
  const auto first_weight = [&](const char* tag) {
    return project.weights(project.checkpoint(tag)).values[project.id("layers.0.weight")][0];
  };
  train(project.request(), repeatable_on(GetParam(), {{"ema_alpha", "0.75"}, {"max_batches", "4"}}));
  EXPECT_FLOAT_EQ(first_weight("ema"),
                  0.75F * (0.75F * first_weight("2") + 0.25F * first_weight("3")) + 0.25F * first_weight("4"));
  EXPECT_NE(first_weight("ema"), first_weight("final"));

  const Recipe recipe = {.optimiser = {.ema_decay = 0.75F}, .schedule = {.iterations = 6000}};
  for (const auto& [iteration, towards_weights, towards_average] :
       {std::tuple(3000, 1.F, 0.F), {4999, 0.25F, 0}, {5000, 0, 1}, {5001, 0, 0}}) {
    EXPECT_EQ(recipe.scalars_at(iteration, 0, 0).towards_weights, towards_weights) << iteration;
    EXPECT_EQ(recipe.scalars_at(iteration, 0, 0).towards_average, towards_average) << iteration;
  }
}

TEST_P(Tasks, AdamResumesWithStepsOfAtMostTheLearningRate) {
  constexpr float rate = 1e-3F;
  const Project project("yolo-mse");
  Weights before = project.weights("start.weights");
  before.images_seen = 5000 * read_model(project.model(), {}).recipe.batch();
  write_darknet_weights(project / "start.weights", project.network(), before);
  Options options = repeatable_on(
      GetParam(),
      {{"adam", "1"}, {"max_batches", "5001"}, {"policy", "constant"}, {"learning_rate", "0.001"}, {"decay", "0"}});
  std::string warnings;
  options.warn = [&](const std::string& text) { warnings += text; };
  TrainRequest request = project.request();
  request.weights = project / "start.weights";
  const Weights after = project.weights(train(request, options).weights);
  float largest = 0;
  for (size_t index = 0; index < after.values[0].size(); ++index)
    largest = std::max(largest, std::abs(after.values[0][index] - before.values[0][index]));
  EXPECT_NEAR(largest, rate, rate / 100);
  EXPECT_THAT(warnings, HasSubstr("no state of the optimiser"));
}

TEST_P(Tasks, AdamTakesAFirstStepOfTheLearningRateInLayersThatThaw) {
  const Project project("yolo-mse");
  std::string model = project.read("net.cfg");
  model.insert(model.find("filters="), "stopbackward=5\n");
  std::ofstream(project.model()) << model;
  TrainRequest request = project.request();
  request.weights = project / "start.weights";
  const Options options = repeatable_on(
      GetParam(),
      {{"adam", "1"}, {"max_batches", "5"}, {"policy", "constant"}, {"burn_in", "0"}, {"learning_rate", "0.001"}});
  const float after = project.weights(train(request, options).weights).values[0][0];
  EXPECT_NEAR(std::abs(after - project.weights("start.weights").values[0][0]), 0.001, 1e-5);
}

TEST_P(Tasks, AdamWDecaysWeightsAloneAndApartFromTheGradient) {
  const Project project("batchnorm-mse");
  TrainRequest request = project.request();
  request.weights = project / "start.weights";
  const auto after_one_step = [&](const char* decay) {
    const Options options = repeatable_on(GetParam(), {{"adamw", "1"},
                                                       {"max_batches", "1"},
                                                       {"policy", "constant"},
                                                       {"burn_in", "0"},
                                                       {"learning_rate", "0.01"},
                                                       {"decay", decay}});
    return project.weights(train(request, options).weights).values;
  };
  const ParameterValues start = project.weights("start.weights").values;
  const ParameterValues plain = after_one_step("0");
  const ParameterValues decayed = after_one_step("0.5");
  const Network network = project.network();
  for (size_t id = 0; id < start.size(); ++id) {
    const float shrinkage = network.parameters[id].kind == Parameter::Kind::weight ? 0.01F * 0.5F : 0;
    for (size_t index = 0; index < start[id].size(); ++index)
      ASSERT_NEAR(decayed[id][index], plain[id][index] - shrinkage * start[id][index], 1e-6)
          << network.parameters[id].name;
  }
  EXPECT_NEAR(std::abs(plain[0][0] - start[0][0]), 0.01, 1e-5);
}

TEST(FineTuning, TakesEveryLayerButTheHeadsFromWeightsForOtherClasses) {
  for (const char* name : {"yolo-ciou", "region", "classifier"}) {
    for (const int64_t classes : {1, 80}) {
      SCOPED_TRACE(fmt::format("{} from {} classes", name, classes));
      const Project project(name);
      const Network other = with_classes(project.network(), classes).value();
      Weights given = initial_weights(other, 9);
      given.images_seen = 1'000'000;
      write_darknet_weights(project / "other.weights", other, given);

      TrainRequest request = project.request();
      request.weights = project / "other.weights";
      const Options still = repeatable_on("cpu", {{"learning_rate", "0"}});
      EXPECT_THAT(
          message_of([&] { train(request, still); }),
          AllOf(HasSubstr("this model's weights take"),
                HasSubstr(fmt::format("with {} classes in place of its 3", classes)), HasSubstr("--fine-tune")));
      EXPECT_THAT(message_of([&] {
                    evaluate({project.data(), project.model(), *request.weights}, still);
                  }),
                  HasSubstr(fmt::format("--set classes={}", classes)));
      request.fine_tune = true;
      const Weights trained = project.weights(train(request, still).weights);
      const Weights fresh = starting_weights(project.network(), 1, Backbone::pretrained);
      for (size_t id = 0; id < fresh.values.size(); ++id) {
        if (other.parameters[id].is_statistic()) continue;
        const bool matches = given.values[id].size() == fresh.values[id].size();
        if (!matches && tasks::task_of(project.network()).traits.has_boxes) continue;  // they keep a part
        EXPECT_EQ(trained.values[id], (matches ? given : fresh).values[id]);
      }
    }
  }
}

TEST(DeepPoseAlexNet, FitsInLessThanHalfOfDeepPosesMemory) {
  const PlanResult result =
      plan(source_folder() / "models/deeppose-alexnet.cfg",
           {.precision = "fp32", .memory = 1280 * mebibyte, .host_memory = 4 * gibibyte, .card = "h100"});
  EXPECT_TRUE(result.fits);
  EXPECT_EQ(result.batch / result.subdivisions, 128);
}

/// A step of each would take minutes.
TEST(StockModels, AreEachLoweredOrRefusedForAKnownReason) {
  SKIP_WITHOUT_SHARED("cfg");
  const std::map<std::string, std::string> refused = {
      {"xnor", "xnor=1"},         {"rnn", "rnn] is"},        {"gru", "[gru] is"},        {"lstm", "lstm] is"},
      {"occlusion", "[crnn] is"}, {"contrastive", "[contr"}, {"t1.test", "[detection]"}, {"yolo9000", "tree="},
      {"-conv.", "has no head"},  {"__text", "has no head"}, {"writing", "[cost]"},      {"__ocr", "another fork"},
      {"cg__mnist", "[channel_"}, {"p7-mish.", "mask=16"}};
  int lowered = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(shared_folder() / "cfg")) {
    const std::string name = lower_case(file.path().filename().string());
    if (!name.ends_with(".cfg") && name.find("config") == std::string::npos) continue;
    const auto reason =
        std::ranges::find_if(refused, [&](const auto& row) { return name.find(row.first) != std::string::npos; });
    const std::string message = message_of([&] {
      Model model = read_model(file.path(), {});
      model.recipe.multi_scale = {};
      lowered += training_step(model, {}).training.empty() ? 0 : 1;
    });
    EXPECT_THAT(message, HasSubstr(reason != refused.end() ? reason->second : "nothing was thrown")) << name;
  }
  EXPECT_GT(lowered, 90);
}

}  // namespace
}  // namespace snugnet::testing
