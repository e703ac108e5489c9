#include <fmt/core.h>
#include <gmock/gmock.h>

#include "forecast/darknet_outline.hpp"
#include "formats/cuda_cnn/config.hpp"
#include "formats/darknet/cfg.hpp"
#include "graph/weights.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;

const std::string net = "[net]\nwidth=1024\nheight=1024\nchannels=3\n";
const std::string config = "BATCH_SIZE = 1; CHANNELS = 1;\n[LAYER = DATA; NAME = data;]\n";
const std::string softmax = "[LAYER = SOFTMAX; NAME = last; INPUT = data; NUM_CLASSES = 10;]\n";
const std::string accepted = "nothing was thrown";

void ignore(const std::string& /*warning*/) {}

std::string repeated(std::string_view text, int times) {
  std::string all;
  for (int time = 0; time < times; ++time) all += text;
  return all;
}

/// Of the reader for training, and of the one for Darknet's forecast.
std::vector<std::string> refusals(const std::string& text) {
  return {message_of([&] { parse_darknet_cfg(text, "net.cfg", {}, ignore); }),
          message_of([&] { parse_darknet_outline(text, "net.cfg", {}, ignore); })};
}

std::string config_refusal(const std::string& text, const std::vector<Override>& overrides = {}) {
  return message_of([&] { parse_cuda_cnn_config(text, "Config.txt", overrides, ignore); });
}

TEST(ModelLimits, Layers) {
  EXPECT_THAT(refusals(net + repeated("[activation]\n", 10'000)), Each(accepted));
  EXPECT_THAT(refusals(net + repeated("[activation]\n", 20'000)),
              Each(HasSubstr("net.cfg:10005: the model has more layers than the limit of 10,000")));
  EXPECT_THAT(config_refusal(config + repeated("[]\n", 20'000)),
              HasSubstr("Config.txt:10002: the model has more layers"));
}

TEST(ModelLimits, LayersThatAConfigsLayersTurnInto) {
  std::string text = config;
  for (int layer = 0; layer < 50; ++layer)
    text += fmt::format("[LAYER = COMBINELAYER; NAME = c{}; INPUTS = {};]\n", layer, repeated("data,", 256));
  EXPECT_THAT(config_refusal(text + softmax), HasSubstr("Config.txt:41: the model has more layers"));
}

TEST(ModelLimits, InputsOfALayer) {
  const std::string route = net + "[maxpool]\n[route]\nlayers=";
  EXPECT_THAT(refusals(route + repeated("0,", 256)), Each(accepted));
  const auto too_many = HasSubstr("it names 257 layers, more than the limit of 256");
  EXPECT_THAT(refusals(route + repeated("0,", 257)), Each(AllOf(HasSubstr("net.cfg:7: layers="), too_many)));
  EXPECT_THAT(config_refusal(config + "[LAYER = COMBINELAYER; NAME = c; INPUTS = " + repeated("data,", 257) + "]"),
              too_many);
}

TEST(ModelLimits, ClassesOfAClassifier) {
  EXPECT_THAT(refusals(net + "[convolutional]\nfilters=1\n[softmax]\n"), Each(accepted));
  EXPECT_THAT(refusals(net + "[convolutional]\nfilters=2\n[softmax]\n").front(),
              HasSubstr("net.cfg:7: [softmax] is given 2,097,152 values, more than the limit of 1,048,576 classes"));
  EXPECT_THAT(config_refusal(config + softmax, {{"classes", "1048577"}}), HasSubstr("from 1 to 1048576"));
}

TEST(ModelLimits, SizesThatRandomDraws) {
  const std::string head = "[convolutional]\nfilters=6\n[yolo]\nclasses=1\nanchors=1,1\nrandom=4\n";
  EXPECT_THAT(refusals(net + "resize_step=2\n" + head), Each(accepted));
  EXPECT_THAT(refusals(net + "resize_step=1\n" + head),
              Each(AllOf(HasSubstr("net.cfg:5: resize_step=1: `random` would draw 3,840 lengths"),
                         HasSubstr("Set resize_step to 2 or more"))));
}

TEST(ModelLimits, WeightsThatOverflowOnlyTogetherDoNotFit) {
  const Model model = parse_darknet_cfg(net + repeated("[connected]\noutput=33554432\n", 3), "net.cfg", {}, ignore);
  EXPECT_THAT(message_of<DoesNotFit>([&] { parameter_count(model.network); }), HasSubstr("petabyte"));
}

TEST(ModelLimits, ALongRunOfBlanksInAConfigTakesLinearTime) {
  const std::string blanks(200'000, ' ');
  EXPECT_EQ(config_refusal(config + blanks + "CROP = 1" + blanks + ";" + softmax), accepted);
}

}  // namespace
}  // namespace snugnet::testing
