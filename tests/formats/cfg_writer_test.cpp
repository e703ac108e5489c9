#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "formats/darknet/cfg.hpp"
#include "formats/random_model.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::HasSubstr;

Model one_convolution() {
  const Convolution convolution = {8, {{3, 3}, {2, 2}, {1, 1, 1, 1}}, 1, true, Activation::leaky};
  return {{{3, 32, 64}, {{convolution, {network_input}}}}, {.mini_batch = 4, .subdivisions = 2}};
}

TEST(CfgWriter, WritesWhatADarknetUserWould) {
  EXPECT_EQ(format_darknet_cfg(one_convolution()),
            "[net]\nbatch=8\nsubdivisions=2\nwidth=64\nheight=32\nchannels=3\nmomentum=0.9\ndecay=0.0001\n"
            "learning_rate=0.001\nmax_batches=0\npolicy=constant\nflip=0\n\n"
            "[convolutional]\nbatch_normalize=1\nfilters=8\nsize=3\nstride=2\npad=1\nactivation=leaky\n");
}

TEST(CfgWriter, WhatIsWrittenReadsBackTheSame) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    const Model model = RandomModel(seed).draw();
    const Model read = parse_darknet_cfg(format_darknet_cfg(model), "", {}, [](const std::string& it) { RC_FAIL(it); });
    RC_ASSERT(read.recipe == model.recipe);
    RC_ASSERT(read.network.input == model.network.input);
    RC_ASSERT(read.network.layer_count() == model.network.layer_count());
    for (int index = 0; index < model.network.layer_count(); ++index) {
      const Layer& wanted = model.network.layers[index];
      const Layer& found = read.network.layers[index];
      RC_ASSERT(found.operation == wanted.operation);
      RC_ASSERT(found.inputs == wanted.inputs);
      RC_ASSERT(found.learning_rate_scale == wanted.learning_rate_scale);
    }
  }));
}

TEST(CfgWriter, KeepsTheKeysOfASoftmaxOutOfItsCost) {
  const std::string head = "[softmax]\nlearning_rate=0.5\n\n[cost]\n";
  const Model model =
      parse_darknet_cfg("[net]\nwidth=1\nheight=1\nchannels=3\n" + head, "", {}, [](const std::string&) {});
  EXPECT_THAT(format_darknet_cfg(model), HasSubstr(head));
}

TEST(CfgWriter, RefusesWhatTheFormatCannotSay) {
  const auto refusal = [](void (*change)(Model&)) {
    Model model = one_convolution();
    change(model);
    return message_of([&] { format_darknet_cfg(model); });
  };
  EXPECT_THAT(refusal([](Model& it) { std::get<Convolution>(it.network.layers[0].operation).window.padding.top = 0; }),
              HasSubstr("cannot express layer 0 (convolution)"));
  EXPECT_THAT(refusal([](Model& it) {
                it.network.layers.push_back({Upsample{}, {network_input}});
              }),
              HasSubstr("cannot express layer 1 (upsample)"));
  EXPECT_THAT(refusal([](Model& it) { it.network.input.channels = 4; }), HasSubstr("this model: channels=4"));
  EXPECT_THAT(refusal([](Model& it) { it.recipe.augmentation.jitter = 0.3F; }), HasSubstr("in a [yolo] layer"));
}

}  // namespace
}  // namespace snugnet::testing
