#include <gmock/gmock.h>

#include "formats/cuda_cnn/config.hpp"
#include "formats/model_file.hpp"
#include "support/files.hpp"
#include "support/networks.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr std::string_view every_layer = R"(# Every kind of layer,
  and a comment over two lines #
BATCH_SIZE = 8; CHANNELS = 3; CROP = 4;
SCALE = 10; ROTATION = 5; DISTORTION = 3.4; HORIZONTAL = true; WHITE_NOISE = 51; TEST_EPOCH = 7;
[LAYER = DATA; NAME = data;]
[LAYER = CONVCFM; NAME = a; INPUT = data; KERNEL_SIZE = 5; KERNEL_AMOUNT = 6; PADDING = 1;
 WEIGHT_DECAY = 1e-6; initW = 0.01; initType = Gaussian; NON_LINEARITY = NL_TANH;]
[LAYER = CONV; NAME = b; INPUT = a; KERNEL_SIZE = 3; KERNEL_AMOUNT = 4; PADDING = 0;]
[LAYER = NIN; NAME = c; INPUT = b; KERNEL_AMOUNT = 2; initW = 0.5; NON_LINEARITY = NL_RELU;]
[LAYER = POOLING; NAME = d; INPUT = c; POOLINGTYPE = avr; SIZE = 3; SKIP = 5; NON_LINEARITY = NL_SIGMOID;]
[LAYER = BRANCHLAYER; NAME = e; INPUT = d; OUTPUTS = left, right;]
[LAYER = LOCAL; NAME = f; INPUT = e; SUBINPUT = left; KERNEL_SIZE = 3;]
[LAYER = ONE; NAME = g; INPUT = f;]
[LAYER = LRN; NAME = h; INPUT = g; LRN_K = 2; LRN_N = 4; LRN_ALPHA = 0.1; LRN_BALTA = 0.5;]
[LAYER = FC; NAME = i; INPUT = e; SUBINPUT = right; NUM_FULLCONNECT_NEURONS = 7; DROPOUT_RATE = 0.25;]
[LAYER = COMBINELAYER; NAME = j; INPUTS = i, h;]
[LAYER = SOFTMAX; NAME = k; INPUT = j; NUM_CLASSES = 10;]
)";

class CudaCnnConfig : public ::testing::Test {
 protected:
  Model read(std::string_view text, const std::vector<Override>& overrides = {}) {
    return read_model_file(folder.write("Config.txt", text), overrides,
                           [&](const std::string& it) { warnings.push_back(it); });
  }

  static std::string edited(std::string_view from, std::string_view to) {
    std::string text(every_layer);
    return text.replace(text.find(from), from.size(), to);
  }

  std::string refusal(std::string_view from, std::string_view to) {
    return message_of([&] { read(edited(from, to)); });
  }

  ScratchFolder folder;
  std::vector<std::string> warnings;
};

TEST_F(CudaCnnConfig, EveryKindOfLayerMeansWhatItSays) {
  const Network network = read(every_layer).network;
  EXPECT_THAT(warnings, IsEmpty());
  std::vector<Operation> operations;
  for (const Node& node : network.nodes) operations.push_back(node.operation);
  const std::vector<Operation> expected = {Convolution{6, {{5, 5}, {1, 1}, {1, 1, 1, 1}}},
                                           Nonlinearity{Activation::scaled_tanh},
                                           Convolution{6, {{3, 3}}, 6},
                                           Convolution{2},
                                           Nonlinearity{Activation::relu},
                                           AveragePool{{{3, 3}, {5, 5}, {0, 2, 0, 2}}, true},
                                           Nonlinearity{Activation::logistic},
                                           LocallyConnected{3},
                                           LocallyConnected{1},
                                           LocalResponse{{5, 0.1F, 0.5F, 2, true}},
                                           Linear{7},
                                           Dropout{0.25F},
                                           Upsample{1, 0.75F},
                                           SpaceToDepth{SpaceToDepth::Order::flat},
                                           Concat{},
                                           Linear{10},
                                           ClassHead{}};
  EXPECT_TRUE(operations == expected);
  EXPECT_EQ(network.input, (Shape{3, 28, 28}));
  EXPECT_EQ(infer_shapes(network)[network.layers[12].output],
            (Shape{7 + 2 * 5 * 5, 1, 1}));  // the pool rounds 24 / 5 up
  EXPECT_THAT(network.nodes[network.layers[8].first].inputs, ElementsAre(network.layers[4].output));
  EXPECT_EQ(network.groups[network.parameters[0].group].decay, 1e-6F);
}

TEST_F(CudaCnnConfig, WeightsStartAsItSays) {
  const Network network = read(every_layer).network;
  const Weights weights = initial_weights(network, 1);
  double squares = 0;
  for (const float value : weights.values[id_of(network, "layers.0.weight")]) squares += value * value;
  EXPECT_NEAR(std::sqrt(squares / 450), 0.01, 0.001);
  EXPECT_THAT(weights.values[id_of(network, "layers.2.weight")],
              ::testing::Each(AllOf(::testing::Gt(-0.5), ::testing::Lt(0.5))));
  EXPECT_EQ(weights.values[id_of(network, "layers.6.weight")], std::vector<float>(50, 1));
}

TEST_F(CudaCnnConfig, TheDataSetThatItIsForGivesSizeAndSchedule) {
  const Recipe cifar = read(every_layer).recipe;
  EXPECT_EQ(cifar.framing, (Framing{32, 32, 1, 5, 0.1F, 3.4F, 0.1F, 0, false, false, 4, 7}));
  EXPECT_TRUE(cifar.augmentation.flip);
  EXPECT_EQ(cifar.schedule.epochs, 801);

  const Model mnist =
      read(every_layer, {{"channels", "1"}, {"max_batches", "120"}, {"batch", "6"}, {"subdivisions", "2"}});
  EXPECT_EQ(mnist.network.input, (Shape{1, 24, 24}));
  EXPECT_EQ(mnist.recipe.mini_batch, 3);
  for (const auto& [iteration, rate] : {std::pair(1, 0.05), {10, 0.05}, {11, 0.04}, {51, 0.009}, {120, 0.003}}) {
    EXPECT_NEAR(mnist.recipe.schedule.rate_at(iteration, 0), rate, 1e-12) << iteration;
  }
  EXPECT_EQ(read(every_layer, {{"classes", "100"}}).recipe.schedule.stages.size(), 100);
}

TEST_F(CudaCnnConfig, IsTheSameHoweverItWasSaved) {
  std::string windows = "\xEF\xBB\xBF";
  for (const char letter : every_layer)
    windows += letter == '\n' ? "\r\n\t" : letter == '=' ? "\t=" : std::string(1, letter);
  const Model expected = read(every_layer);
  for (const std::string& text : {windows, edited("BATCH_SIZE", "batch_size"), edited("= 10;]", "= 10]")}) {
    const Model model = read(text);
    EXPECT_EQ(model.recipe, expected.recipe);
    EXPECT_EQ(initial_weights(model.network, 1), initial_weights(expected.network, 1));
  }
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(CudaCnnConfig, SlipsAreWarnedOf) {
  EXPECT_EQ(read(edited("KERNEL_AMOUNT = 2;", "")).network.get_if<Convolution>(3)->filters, 4);
  read(edited("PADDING = 0", "PADING = 0"));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("Config.txt:9: kernel_amount is not given: it takes its CONV's, 4"),
                                    AllOf(HasSubstr("Config.txt:8: pading=0"), HasSubstr("Did you mean padding?"))));
}

TEST_F(CudaCnnConfig, FaultsAreRefusedByLine) {
  EXPECT_THAT(refusal("CROP = 4;", "CROP = 4"), AllOf(HasSubstr(":3: 'CROP = 4"), HasSubstr("semicolon")));
  EXPECT_THAT(refusal("CROP = 4;", "CROP = 4; # four"), HasSubstr(":3: this comment is never closed"));
  EXPECT_THAT(refusal("CROP = 4;", "# size # four\nCROP = 4;"), HasSubstr(":3: 'four' is not of the form"));
  EXPECT_THAT(refusal("data;]", "data;"), HasSubstr(":6: a layer starts inside another"));
  EXPECT_THAT(refusal("= ONE", "= TWO"), HasSubstr(":13: layer=TWO: Snugnet has no such layer"));
  EXPECT_THAT(refusal("INPUT = f", "INPUT = z"), HasSubstr(":13: input=z: no layer before this one is named z"));
  EXPECT_THAT(refusal("= left; K", "= middle; K"), HasSubstr(":12: subinput=middle: INPUT has no such branch"));
  EXPECT_THAT(refusal("NAME = g", "NAME = f"), HasSubstr("an earlier layer has this name"));
  EXPECT_THAT(refusal("KERNEL_SIZE = 5;", ""), HasSubstr(":6: [layer] needs kernel_size"));
  EXPECT_THAT(refusal("KERNEL_SIZE = 5;", "KERNEL_SIZE = 50;"),
              HasSubstr(":6: layer 0 (convolution): its 50x50 window"));
  EXPECT_THAT(refusal("[LAYER = SOFTMAX; NAME = k; INPUT = j; NUM_CLASSES = 10;]", ""), HasSubstr("not a SOFTMAX"));
}

TEST_F(CudaCnnConfig, ADarknetFileIsNeverTakenForOne) {
  EXPECT_FALSE(is_cuda_cnn_config("# batch_size = 4\n[ NET ]\n"));
}

}  // namespace
}  // namespace snugnet::testing
