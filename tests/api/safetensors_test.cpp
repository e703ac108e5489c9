// Weights by name, in the commands that take or make them.

#include <gmock/gmock.h>

#include "api/project.hpp"
#include "formats/safetensors/weights.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class SafetensorsFiles : public ::testing::Test {
 protected:
  Project project{"yolo-mse"};
  Path samples = source_folder() / "tests/samples";
  Path run = samples / "version-2/net_best.weights";  // trained with --set width=96
};

TEST_F(SafetensorsFiles, KeepTheRunsSizeNamesAndWeights) {
  export_model({project.model(), run, project / "net.safetensors"});
  remove(project / "net.names");
  const ExportResult expected = export_model({project.model(), run, project / "expected.onnx"});
  EXPECT_THAT(expected.input.shape, ElementsAre(3, 64, 96));
  EXPECT_THAT(expected.metadata.at("names"), HasSubstr("green"));
  for (const Path& file : {project / "net.safetensors", samples / "safetensors/net.safetensors"}) {
    export_model({project.model(), file, project / "found.onnx"});
    EXPECT_TRUE(project.read("found.onnx") == project.read("expected.onnx")) << file;
  }
}

TEST_F(SafetensorsFiles, StartANewRunWhateverStateLiesBeside) {
  const Path trained = train(project.request(), repeatable_on("cpu")).weights;
  TrainRequest request = project.request();
  request.weights = export_model({project.model(), trained, Path(trained).replace_extension(".safetensors")}).path;
  request.out = project / "again";
  std::vector<int64_t> iterations;
  request.on_iteration = [&](const Progress& progress) { iterations.push_back(progress.iteration); };
  Options still = repeatable_on("cpu", {{"learning_rate", "0"}});
  still.warn = [](const std::string& warning) { EXPECT_THAT(warning, Not(HasSubstr("state"))); };
  EXPECT_EQ(project.weights(train(request, still).weights).values, project.weights(trained).values);
  EXPECT_THAT(iterations, ElementsAre(1, 2, 3));
}

TEST_F(SafetensorsFiles, ForOtherClassesAreRefusedOrFineTuned) {
  const Network other = with_classes(project.network(), 80).value();
  const Weights given = initial_weights(other, 9);
  TrainRequest request = project.request();
  write_safetensors_weights(request.weights.emplace(project / "other.safetensors"), other, given);
  const Options still = repeatable_on("cpu", {{"learning_rate", "0"}});
  EXPECT_THAT(
      message_of([&] { train(request, still); }),
      AllOf(HasSubstr("has the shape [255,"), HasSubstr("80 classes in place of its 3"), HasSubstr("--fine-tune")));
  request.fine_tune = true;
  EXPECT_EQ(project.weights(train(request, still).weights).values[0], given.values[0]);
}

TEST_F(SafetensorsFiles, AndCheckpointsAreNotTrainedOnInputOfAnotherScaleByMistake) {
  const Options scaled = repeatable_on("cpu", {{"mean", "0.4,0.5,0.6"}});
  const Path trained = train(project.request(), scaled).weights;
  for (const Path& weights : {trained, export_model({project.model(), trained, project / "net.safetensors"}).path}) {
    for (const bool fine_tune : {false, true}) {
      TrainRequest request = project.request();
      request.weights = weights;
      request.fine_tune = fine_tune;
      request.out = project / "again";
      EXPECT_THAT(message_of([&] {
                    train(request, repeatable_on("cpu", {{"max_batches", "4"}}));
                  }),
                  HasSubstr("--set mean=0.4,0.5,0.6, which this command lacks"));
      EXPECT_EQ(train(request, repeatable_on("cpu", {{"max_batches", "4"}, {"mean", "0"}})).iterations, 4);
    }
  }
}

TEST_F(SafetensorsFiles, MayHoldOnlyTheFirstLayers) {
  write_partial({project.model(), project / "start.weights", project / "first.safetensors", 1});
  Weights read = initial_weights(project.network(), 1);
  EXPECT_EQ(read_safetensors_weights(project / "first.safetensors", project.network(), read), 1);
  EXPECT_EQ(read.values[0], project.weights("start.weights").values[0]);
}

}  // namespace
}  // namespace snugnet::testing
