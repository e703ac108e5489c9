#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "forecast/darknet_outline.hpp"
#include "formats/darknet/cfg.hpp"
#include "formats/random_cfg.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Outline : public ::testing::Test {
 protected:
  DarknetOutline read(const std::string& layers, const std::vector<Override>& overrides = {}) {
    return parse_darknet_outline("[net]\nwidth=64\nheight=32\nchannels=3\n" + layers, "net.cfg", overrides,
                                 [this](const std::string& warning) { warnings.push_back(warning); });
  }

  Shape last_shape(const std::string& layers, const std::vector<Override>& overrides = {}) {
    const DarknetOutline outline = read(layers, overrides);
    return outline_shapes(outline, outline.input.size()).back().passed_on;
  }

  std::string refusal(const std::string& layers) {
    return message_of([&] { read(layers); });
  }

  std::vector<std::string> warnings;
};

TEST_F(Outline, AgreesWithTheNetworkOnEveryShape) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    const std::string text = random_cfg(seed);
    const Model model = model_in(text);
    const DarknetOutline outline = parse_darknet_outline(text, "", {}, [](const std::string& it) { RC_FAIL(it); });
    const Shapes wanted = infer_shapes(model.network);
    const std::vector<LayerShapes> found = outline_shapes(outline, outline.input.size());
    RC_ASSERT(std::ssize(found) == model.network.layer_count());
    for (int layer = 0; layer < std::ssize(found); ++layer)
      RC_ASSERT(found[layer].passed_on == wanted[model.network.layers[layer].output]);
    RC_ASSERT(outline.mini_batch == model.recipe.mini_batch);
  }));
}

TEST_F(Outline, KnowsTheShapesOfLayersThatSnugnetCannotTrain) {
  const std::pair<const char*, Shape> cases[] = {
      {"[connected]\noutput=10\n[softmax]\n[cost]\n", {10, 1, 1}},
      {"[avgpool]\n", {3, 1, 1}},
      {"[crop]\ncrop_height=20\ncrop_width=30\n[lrn]\n", {3, 20, 30}},
      {"[reorg]\nstride=2\n", {12, 16, 32}},
      {"[reorg3d]\nstride=2\n[reorg3d]\nstride=2\nreverse=1\n", {3, 32, 64}},
      {"[deconvolutional]\nfilters=5\nsize=4\nstride=2\npadding=1\n", {5, 64, 128}},
      {"[local]\nfilters=4\nsize=3\npad=1\n", {4, 32, 64}},
      {"[maxpool]\nmaxpool_depth=1\nout_channels=1\n", {1, 32, 64}},
      {"[convolutional]\nfilters=8\nsize=3\nstride=2\npad=1\nantialiasing=1\n", {8, 16, 32}},
      {"[convolutional]\nfilters=8\n[avgpool]\n[scale_channels]\nfrom=-2\n", {8, 32, 64}}};
  for (const auto& [layers, shape] : cases) EXPECT_EQ(last_shape(layers), shape) << layers;
  EXPECT_THAT(warnings, ElementsAre());
}

TEST_F(Outline, ClassesSetTheFiltersOfEveryKindOfHead) {
  const std::vector<Override> seven = {{"classes", "7"}};
  EXPECT_EQ(last_shape("[convolutional]\n[region]\nnum=5\n", seven).channels, 5 * (5 + 7));
  EXPECT_EQ(last_shape("[convolutional]\n[Gaussian_yolo]\nnum=9\nmask=0,1,2\n", seven).channels, 3 * (9 + 7));
  EXPECT_EQ(last_shape("[convolutional]\nfilters=1000\n[avgpool]\n[softmax]\n", seven).channels, 7);
}

TEST_F(Outline, FaultsAreNamedWithTheirLine) {
  EXPECT_THAT(refusal("[conv_lstm]\n"), AllOf(HasSubstr("net.cfg:5"), HasSubstr("[conv_lstm]")));
  EXPECT_THAT(refusal("[regoin]\n"), AllOf(HasSubstr("net.cfg:5"), HasSubstr("region")));
  EXPECT_THAT(refusal("[convolutional]\nfilters=30\n[region]\nclasses=2\nnum=5\n"),
              AllOf(HasSubstr("net.cfg:7"), HasSubstr("filters=35")));
  EXPECT_THAT(refusal("[activation]\n[maxpool]\nstride=2\n[route]\nlayers=-1,-2\n"),
              AllOf(HasSubstr("net.cfg:8"), HasSubstr("sizes differ")));
  EXPECT_THAT(refusal("[convolutional]\nsize=33\n"),
              AllOf(HasSubstr("leaves nothing"), HasSubstr("width=64 height=33")));
  EXPECT_THAT(refusal("[convolutional]\nactivation=mishh\n"), AllOf(HasSubstr("net.cfg:6"), HasSubstr("mish")));
}

TEST_F(Outline, AMisspeltKeyThatDecidesMemoryIsWarnedOf) {
  read("[convolutional]\nbatch_normalise=1\n");
  EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("net.cfg:6"), HasSubstr("batch_normalize"))));
}

}  // namespace
}  // namespace snugnet::testing
