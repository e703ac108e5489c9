// Snugnet against Darknet itself: its recorded results, and its program.

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "api/project.hpp"
#include "maths/random.hpp"
#include "support/devices.hpp"

namespace snugnet::testing {
namespace {

double distance(const std::vector<float>& left, const std::vector<float>& right) {
  double squares = 0;
  for (size_t index = 0; index < left.size(); ++index) squares += std::pow(left[index] - right[index], 2);
  return std::sqrt(squares);
}

/// The largest difference in confidence or box to the closest object of the same class.
float gap_to_closest(const DetectedObject& object, const std::vector<DetectedObject>& others) {
  float least = INFINITY;
  for (const DetectedObject& other : others) {
    if (other.class_id != object.class_id) continue;
    float gap = std::abs(other.confidence - object.confidence);
    for (size_t part = 0; part < object.box.size(); ++part)
      gap = std::max(gap, std::abs(other.box[part] - object.box[part]));
    least = std::min(least, gap);
  }
  return least;
}

class LikeDarknet : public OnEachDevice {
 protected:
  static void check_step(std::string_view name) {
    const Project project(name);
    TrainRequest request = project.request();
    request.weights = project / "start.weights";
    std::vector<double> losses;
    request.on_iteration = [&](const Progress& progress) { losses.push_back(progress.loss); };
    const Weights trained = project.weights(train(request, repeatable_on(GetParam())).weights);
    const Weights start = project.weights("start.weights");
    const Weights expected = project.weights("expected.weights");

    EXPECT_EQ(trained.images_seen, expected.images_seen);
    const Network network = project.network();
    for (size_t id = 0; id < expected.values.size(); ++id) {
      // Darknet's own backends disagree on the variance's divisor.
      if (network.parameters[id].kind == Parameter::Kind::running_variance) continue;
      const std::vector<float>& goal = expected.values[id];
      EXPECT_LE(distance(trained.values[id], goal), 1e-3 * distance(start.values[id], goal))
          << network.parameters[id].name;
    }

    std::istringstream recorded(project.read("expected-loss.txt"));
    ASSERT_EQ(losses.size(), 3);
    for (const double loss : losses) {
      double expected_loss = 0;
      recorded >> expected_loss;
      EXPECT_NEAR(loss, expected_loss, 1e-4 * expected_loss);
    }
  }
};
RUN_ON_EACH_DEVICE(LikeDarknet);

TEST_P(LikeDarknet, ThreeIterationsReachItsWeightsAndLosses) {
  for (const char* name : {"yolo-mse", "yolo-ciou", "yolo-new-coords", "batchnorm-mse", "batchnorm-ciou", "region",
                           "gates-gaussian", "classifier"}) {
    SCOPED_TRACE(name);
    check_step(name);
  }
}

TEST_P(LikeDarknet, PublishedWeightsGiveItsDetections) {
  SKIP_WITHOUT_SHARED("weights/yolo-fastest-1.1");
  const Path folder = shared_folder() / "weights/yolo-fastest-1.1";
  const auto expected = nlohmann::json::parse(read_file(folder / "expected.json", "test file"));
  PredictRequest request = {folder / "yolo-fastest-1.1.cfg", folder / "yolo-fastest-1.1.weights"};
  for (const auto& image : expected.items()) request.images.push_back(shared_folder() / "data/photos" / image.key());

  const PredictResult result = predict(request, {.device = GetParam()});
  ASSERT_EQ(result.images.size(), 3);
  for (const ImageResult& image : result.images) {
    const nlohmann::json& objects = expected.at(image.path.filename().string());
    EXPECT_EQ(image.objects.size(), objects.size()) << image.path;
    for (const nlohmann::json& object : objects) {
      const DetectedObject wanted = {
          .class_id = object.at("class_id"), .confidence = object.at("confidence"), .box = object.at("box")};
      EXPECT_LT(gap_to_closest(wanted, image.objects), 1e-3) << image.path << ": " << object;
    }
  }
}

/// What `darknet detector valid` found in one image. It writes corners in pixels that count from 1.
std::vector<DetectedObject> darknet_objects(const Project& project, const Path& image) {
  constexpr float side = Project::shapes_side;
  std::vector<DetectedObject> objects;
  int class_id = 0;
  for (const char* name : {"circle", "square", "triangle"}) {
    std::istringstream lines(project.read(fmt::format("results/comp4_det_test_{}.txt", name)));
    std::string stem;
    for (float confidence = 0, left = 0, top = 0, right = 0, bottom = 0;
         lines >> stem >> confidence >> left >> top >> right >> bottom;) {
      if (stem != image.stem()) continue;
      objects.push_back(
          {class_id, name, confidence, {(left - 1) / side, (top - 1) / side, (right - 1) / side, (bottom - 1) / side}});
    }
    ++class_id;
  }
  return objects;
}

/// Corners in place of centre and size, clipped as Darknet clips them.
std::vector<DetectedObject> with_corners(std::vector<DetectedObject> objects) {
  constexpr float last = 1 - 1.F / Project::shapes_side;
  for (DetectedObject& object : objects) {
    const auto [x, y, width, height] = object.box;
    object.box = {std::max(x - width / 2, 0.F), std::max(y - height / 2, 0.F), std::min(x + width / 2, last),
                  std::min(y + height / 2, last)};
  }
  return objects;
}

TEST(DarknetProgram, FindsTheSameObjectsWithWeightsThatWeTrained) {
  constexpr int images = 16;
  const Project project(200, images);
  if (project.shell("command -v darknet").exit_code != 0)
    GTEST_SKIP() << "needs the program of Debian's darknet package";
  const Path weights = train(project.request(), repeatable_on("cpu", {{"max_batches", "300"}})).weights;
  const Outcome darknet = project.shell("mkdir results && darknet detector valid net.data net.cfg " + weights.string());
  ASSERT_EQ(darknet.exit_code, 0) << darknet.err;

  // Both lists reach far below what is compared, so that no object is lost to a threshold.
  PredictRequest request = {.model = project.model(), .weights = weights, .threshold = 0.01F};
  for (int index = 0; index < images; ++index)
    request.images.push_back(project / fmt::format("images/valid-{}.png", index));
  int compared = 0;
  float largest_gap = 0;
  const auto compare = [&](const std::vector<DetectedObject>& objects, const std::vector<DetectedObject>& others) {
    for (const DetectedObject& object : objects) {
      if (object.confidence < 0.1F) continue;
      ++compared;
      largest_gap = std::max(largest_gap, gap_to_closest(object, others));
    }
  };
  for (const ImageResult& image : predict(request, {.device = "cpu"}).images) {
    const std::vector<DetectedObject> ours = with_corners(image.objects);
    const std::vector<DetectedObject> theirs = darknet_objects(project, image.path);
    compare(ours, theirs);
    compare(theirs, ours);
  }
  RecordProperty("largest_gap", fmt::format("{:.2g} over {} objects", largest_gap, compared / 2));
  EXPECT_GE(compared, 2 * images);
  EXPECT_LT(largest_gap, 1e-3);
}

/// Debian's is pjreddie's, whose rule for unequal shortcuts is ours.
TEST(DarknetProgram, GivesAClassifiersProbabilities) {
  const Project project("classifier");
  if (project.shell("command -v darknet").exit_code != 0)
    GTEST_SKIP() << "needs the program of Debian's darknet package";
  project.write(
      "net.cfg",
      "[net]\nwidth=64\nheight=64\nchannels=3\nbatch=1\n[crop]\ncrop_width=60\ncrop_height=56\n"
      "[convolutional]\nfilters=4\nsize=3\nstride=2\npad=1\nactivation=stair\n"
      "[convolutional]\nfilters=6\nsize=3\nstride=2\npad=1\nactivation=elu\n[shortcut]\nfrom=-2\nactivation=leaky\n"
      "[connected]\noutput=9\nbatch_normalize=1\nactivation=tanh\n[connected]\noutput=3\nactivation=linear\n[softmax]"
      "\n");
  Weights weights = initial_weights(project.network(), 3);
  Random random(3, Draw::weights);
  for (const Parameter& parameter : project.network().parameters) {
    if (parameter.kind == Parameter::Kind::weight) continue;
    for (float& value : weights.values[project.id(parameter.name)]) value += random.uniform(-0.5F, 0.5F);
  }
  write_darknet_weights(project / "net.weights", project.network(), weights);

  const Outcome darknet = project.shell("darknet classifier predict net.data net.cfg net.weights scene.png -t 3");
  const PredictResult ours =
      predict({project.model(), project / "net.weights", {project / "scene.png"}}, {.device = "cpu"});
  ASSERT_EQ(ours.images.at(0).classes.size(), 3);
  for (const LikelyClass& guess : ours.images[0].classes) {
    EXPECT_THAT(darknet.out, ::testing::HasSubstr(fmt::format("{:5.2f}%: {}", 100 * guess.confidence, guess.name)));
  }
}

}  // namespace
}  // namespace snugnet::testing
