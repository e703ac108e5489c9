#include <gmock/gmock.h>

#include "formats/darknet/cfg.hpp"
#include "support/files.hpp"
#include "support/networks.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Overrides = std::vector<Override>;

// The comments give the line and the layer.
constexpr std::string_view detector = R"([net]
batch=4
subdivisions=2
width=64
height=32
channels=3
[convolutional] # 7, 0
filters=8
size=3
pad=1
activation=leaky
[maxpool] # 12, 1
stride=2
[upsample] # 14, 2
[route] # 15, 3
layers=-1,0
[convolutional] # 17, 4
filters=24
activation=linear
[yolo] # 20, 5
mask=1,2,3
anchors=1,2, 3,4, 5,6, 7,8
num=4
classes=3
)";

constexpr std::string_view second_head = "[route]\nlayers=3\n[conv]\nfilters=8\n[yolo]\nanchors=9,9\nclasses=3\n";

/// `text` with every `from` replaced.
std::string edit(std::string_view from, std::string_view to, std::string text = std::string(detector)) {
  EXPECT_THAT(text, HasSubstr(std::string(from)));
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// The detector with more lines in [net], from line 7 on; or at its end, from line 25 on.
std::string with_net(const std::string& lines) { return edit("channels=3\n", "channels=3\n" + lines + "\n"); }
std::string with_tail(std::string_view lines) { return std::string(detector).append(lines); }

struct Reading {
  std::vector<std::string> warnings;
  Model model;

  explicit Reading(std::string_view text, const Overrides& overrides = {})
      : model(parse_darknet_cfg(text, "net.cfg", overrides, [&](const std::string& it) { warnings.push_back(it); })) {}

  template <class Kind>
  const Kind& layer(int index) const {
    return std::get<Kind>(model.network.nodes[model.network.layers.at(index).first].operation);
  }
};

std::string refusal(std::string_view text, const Overrides& overrides = {}) {
  return message_of([&] { const Reading reading(text, overrides); });
}

TEST(CfgReader, FillsInDarknetsDefaults) {
  const Reading read(
      "[network]\nwidth=9\nheight=8\nchannels=1\n[conv]\n[max]\n[dropout]\n[upsample]\n[shortcut]\nfrom=3\n"
      "[conv]\nfilters=25\n[yolo]\nanchors=3,4");
  EXPECT_THAT(read.warnings, IsEmpty());
  EXPECT_EQ(read.model.network.input, (Shape{1, 8, 9}));
  EXPECT_EQ(read.layer<Convolution>(0), Convolution{});
  EXPECT_EQ(read.model.network.get_if<Nonlinearity>(1)->activation, Activation::logistic);
  EXPECT_EQ(read.layer<MaxPool>(1), MaxPool{});
  EXPECT_EQ(read.layer<Dropout>(2), Dropout{0.2F});
  EXPECT_EQ(read.layer<Upsample>(3), (Upsample{2, 1}));
  EXPECT_NE(read.model.network.get_if<Add>(read.model.network.layers[4].output), nullptr);
  EXPECT_EQ(read.layer<YoloHead>(6), (YoloHead{20, {{3, 4}}, {0}}));
  EXPECT_EQ(read.model.recipe, (Recipe{.augmentation = {.jitter = 0.2F, .flip = true}}));
}

TEST(CfgReader, WindowsArePaddedAsInDarknet) {
  const auto first_layer = [](const std::string& layer) {
    return Reading("[net]\nwidth=32\nheight=32\nchannels=3\n" + layer).model.network.nodes.at(0).operation;
  };
  const auto window = [&](const std::string& keys) {
    return std::get<Convolution>(first_layer("[conv]\n" + keys)).window;
  };
  EXPECT_EQ(window("size=5\npad=3\npadding=1").padding, (Padding{2, 2, 2, 2}));
  EXPECT_EQ(window("size=5\npad=0\npadding=1").padding, (Padding{1, 1, 1, 1}));
  EXPECT_EQ(window("size=3\npad=1\ndilation=4\nstride=2\nstride_x=3"), (Window{{3, 3}, {2, 3}, {4, 4, 4, 4}, {4, 4}}));
  EXPECT_EQ(window("size=1\ndilation=4"), Window{});
  EXPECT_EQ(std::get<MaxPool>(first_layer("[maxpool]\nsize=2")).window.padding, (Padding{0, 1, 0, 1}));
  EXPECT_EQ(std::get<MaxPool>(first_layer("[maxpool]\nsize=5\npadding=3")).window.padding, (Padding{1, 2, 1, 2}));
}

TEST(CfgReader, ReadsLinksRatesAndFreezes) {
  const Reading read(
      with_tail("[route]\nlayers=0,-3\ngroups=2\ngroup_id=1\nstopbackward=1\n"
                "[conv]\nfilters=8\nlearning_rate=.5\nstopbackward=800\n[shortcut]\nfrom=0,2"));
  const Network& network = read.model.network;
  const auto output = [&](int layer) { return network.layers[layer].output; };
  const auto inputs = [&](int layer, int node) { return network.nodes[network.layers[layer].first + node].inputs; };
  EXPECT_EQ(read.layer<Slice>(6), (Slice{2, 1}));
  EXPECT_THAT(inputs(6, 0), ElementsAre(output(0)));
  EXPECT_THAT(inputs(6, 1), ElementsAre(output(3)));
  EXPECT_THAT(inputs(8, 0), ElementsAre(output(0), output(7)));
  EXPECT_THAT(inputs(8, 1), ElementsAre(output(2), output(7)));
  EXPECT_THAT(inputs(8, 2), ElementsAre(output(7), output(8) - 2, output(8) - 1));
  EXPECT_EQ(network.layers[5].origin.text(), "net.cfg:20");
  const Parameter& last = network.parameters[id_of(network, "layers.7.bias")];
  EXPECT_EQ(network.groups[last.group].rate_scale, 0.5F);
  EXPECT_EQ(last.trains_from, 800);
  EXPECT_EQ(network.parameters[id_of(network, "layers.4.weight")].trains_from, never);
}

TEST(CfgReader, ReadsAMeanAndADeviationForAllChannelsOrForEach) {
  EXPECT_EQ(Reading(with_net("mean=.485, .456, .406\nstd=.25")).model.network.scaling,
            (InputScaling{{0.485, 0.456, 0.406}, {0.25}}));
}

TEST(CfgReader, ReadsNet) {
  const Reading read(
      with_net("momentum=.8\ndecay=4e-5\nlearning_rate=.01\nmax_batches=6000.0\nburn_in=10\npower=2\n"
               "policy=steps\nsteps=4800.8,5400\nscales=.1,.5\nhue=.1\nsaturation=1.5\nexposure=1.2\n"
               "flip=0\nmosaic=1\nmosaic_bound=1\nletter_box=1\nresize_step=64\nlabel_smooth_eps=.1"));
  const Recipe expected = {.mini_batch = 2,
                           .subdivisions = 2,
                           .letterbox = true,
                           .optimiser = {0.8F, 4e-5F},
                           .schedule = {0.01, 6000, 10, Policy::steps, 2, {{4800, 0.1}, {5400, 0.5}}},
                           .augmentation = {0.2F, 1, 0.1F, 1.5F, 1.2F, false, true},
                           .multi_scale = {1, 64}};
  EXPECT_EQ(read.model.recipe, expected);
  EXPECT_EQ(read.layer<YoloHead>(5).loss.label_smoothing, 0.1F);
  EXPECT_THAT(read.warnings, IsEmpty());
  EXPECT_EQ(Reading(with_net("policy=sgdr\nsgdr_cycle=7\nsgdr_mult=3\nlearning_rate_min=.5")).model.recipe.schedule,
            (Schedule{.policy = Policy::warm_restarts, .least_rate = 0.5, .first_cycle = 7, .cycle_growth = 3}));
}

TEST(CfgReader, ReadsAHead) {
  const Reading read(
      with_tail("scale_x_y=2\nnew_coords=1\niou_loss=ciou\niou_normalizer=.05\nobj_normalizer=4\n"
                "delta_normalizer=3\ncls_normalizer=.5\nmax_delta=5\nignore_thresh=.7\ntruth_thresh=.9\n"
                "iou_thresh=.2\nlabel_smooth_eps=.1\nobjectness_smooth=1"));
  EXPECT_EQ(read.layer<YoloHead>(5), (YoloHead{3,
                                               {{1, 2}, {3, 4}, {5, 6}, {7, 8}},
                                               {1, 2, 3},
                                               {2, true},
                                               {BoxLoss::ciou, 0.05F, 4, 3, 5, 0.7F, 0.9F, 0.2F, 0.1F, true}}));
  EXPECT_THAT(read.warnings, IsEmpty());
}

TEST(CfgReader, OnlyTheLastHeadSpeaksForTheRecipe) {
  const std::string keys = "jitter=.3\nresize=1.5\nmax=50\nrandom=1\nnms_kind=diounms\nbeta_nms=.9\n";
  const Recipe recipe = Reading(with_tail(keys)).model.recipe;
  EXPECT_EQ(recipe.augmentation, (Augmentation{.jitter = 0.3F, .zoom = 1.5F, .flip = true}));
  EXPECT_EQ(recipe.max_boxes, 50);
  EXPECT_EQ(recipe.multi_scale.range, 1.4F);
  EXPECT_EQ(recipe.suppression, (Suppression{true, 0.9F}));
  EXPECT_EQ(Reading(with_tail(keys).append(second_head)).model.recipe, Reading(detector).model.recipe);
  EXPECT_EQ(Reading(with_tail("random=.5")).model.recipe.multi_scale.range, 2);
  EXPECT_EQ(Reading(with_tail("nms_kind=greedynms\nbeta_nms=.9")).model.recipe.suppression, (Suppression{true, 0.6F}));
}

TEST(CfgReader, ReadsTheSameHoweverItWasSavedOrTyped) {
  std::string utf16 = "\xFF\xFE";
  for (const char letter : edit("\n", "\r\n")) utf16 += {letter, '\0'};
  const ScratchFolder folder;
  const Model expected = Reading(detector).model;
  for (const std::string& bytes :
       {edit("\n", "\r\n"), edit("\n", "\r"), edit("\n", " \t\n\n\t "), edit("classes=3\n", "classes=3"), utf16,
        edit("[net]", "\xEF\xBB\xBF[net]"), edit("[net]", "; r\xE9seau\n[ NET ]"), edit("=", "\t= "),
        edit("filters=24", "filters=24 # head, 3"), edit("width=64", "width=64#96"), edit("batch=4", "Batch = 4 // 64"),
        edit("leaky", "Leaky ;mish"), edit("-1,0", "-1, 0, ###P3,P4"), edit("2, 3,4,", "2  3,4\t")}) {
    const Model model =
        read_darknet_cfg(folder.write("net.cfg", bytes), {}, [](const auto& it) { ADD_FAILURE() << it; });
    EXPECT_TRUE(model.recipe == expected.recipe && are_alike(model.network, expected.network)) << bytes;
  }
}

TEST(CfgReader, TheFirstOfTwoValuesWins) {
  const Reading read(with_net("subdivisions=4"));
  EXPECT_EQ(read.model.recipe.subdivisions, 2);
  EXPECT_THAT(read.warnings, ElementsAre("net.cfg:7: subdivisions=4 is ignored: subdivisions=2 on line 3 comes first"));
}

struct Case {
  std::string text;
  std::string start;  // of the message
  std::string part;
  Overrides overrides;
};

TEST(CfgReader, WarnsOfWhatItDoesNotUse) {
  const Case cases[] = {
      {edit("subdivisions", "subdivison"), "net.cfg:3: subdivison=2", "Did you mean subdivisions?"},
      {with_tail("mosaic=1"), "net.cfg:25: mosaic=1", "[yolo] has no such key"},
      {with_net("Training"), "net.cfg:7: 'Training' is ignored", "key=value"},
      {with_net("hue="), "net.cfg:7: 'hue=' is ignored", "key=value"},
      {edit("batch=4", "batch=5"), "net.cfg:3: subdivisions=2", "the batch is 4"},
      {with_net("steps=10\nscales=.1"), "net.cfg:7: steps=10", "without policy=steps"},
      {with_net("policy=steps\nsteps=10\nscales=.1,.1"), "net.cfg:9: scales", "the last scales are ignored"},
      {edit("7,8", "7,8,9,9"), "net.cfg:22: anchors", "num=4 takes 8 numbers"},
      {with_net("gaussian_noise=1"), "net.cfg:7: gaussian_noise", "trains without it"},
      {with_tail("counters_per_class=1,2,3"), "net.cfg:25: counters_per_class", "trains without it"},
      {with_tail("onlyforward=1"), "net.cfg:25: onlyforward", "trains without it"},
      {std::string(detector), "--set blur=1", "trains without it", {{"blur", "1"}}}};
  for (const Case& each : cases) {
    EXPECT_THAT(Reading(each.text, each.overrides).warnings,
                ElementsAre(AllOf(::testing::StartsWith(each.start), HasSubstr(each.part))));
  }
}

TEST(CfgReader, PassesQuietlyOverWhatHasNoEffect) {
  const std::string text =
      with_net("angle=7\noptimized_memory=3\nloss_scale=128\nadam=0\ntime_steps=1\nblur=0.0\nB1=.9");
  EXPECT_THAT(Reading(edit("pad=1", "pad=1\nxnor=0\ndontload=0", text) + "iou_thresh_kind=IoU").warnings, IsEmpty());
}

TEST(CfgReader, RefusalsNameThePlaceTheCauseAndTheMend) {
  const std::string plain(detector);
  const Case cases[] = {
      {"", "net.cfg: ", "starts with [net]"},
      {"classes=3\ntrain=a.txt", "net.cfg:1: ", "the order of the arguments"},
      {edit("[net]", "[conv]"), "net.cfg:1: ", "starts with [net]"},
      {"[net]\nwidth=8", "net.cfg: ", "no layer"},
      {with_tail("[net]"), "net.cfg:25: ", "already given on line 1"},
      {edit("[upsample]", "[upsample"), "net.cfg:14: ", "in brackets"},
      {edit("[upsample]", "[crnn]"), "net.cfg:14: [crnn]", "a Darknet layer that Snugnet does not support"},
      {edit("[upsample]", "[upsampel]"), "net.cfg:14: [upsampel] is an unknown", "Did you mean upsample?"},
      {edit("leaky", "leeky"), "net.cfg:11: activation=leeky", "Did you mean leaky?"},
      {edit("leaky", "prelu"), "net.cfg:11: activation=prelu", "leaky, mish, swish, relu, logistic, linear"},
      {edit("height=32\n", ""), "net.cfg:1: [net] needs height", "height=416"},
      {edit("height", "heigth"), "net.cfg:5: heigth=32", "Did you mean height?"},
      {edit("channels=3", "channels=4"), "net.cfg:6: channels=4", "1 or 3"},
      {edit("batch=4", "batch=1"), "net.cfg:3: subdivisions=2", "at most batch"},
      {edit("subdivisions=2", "subdivisions=0"), "net.cfg:3: subdivisions=0", "from 1 to"},
      {with_net("learning_rate=0,001"), "net.cfg:7: learning_rate=0,001", "not a number"},
      {with_net("momentum=9"), "net.cfg:7: momentum=9", "from 0 to 0.9999"},
      {with_net("policy=steps"), "net.cfg:7: policy=steps", "needs both steps and scales"},
      {with_net("policy=steps\nsteps=1,2\nscales=.1"), "net.cfg:9: scales", "one scale for each step"},
      {with_net("contrastive=1"), "net.cfg:7: contrastive=1", "--set contrastive=0"},
      {with_net("mean=.4,.5"), "net.cfg:7: mean=.4,.5", "2 values for 3 channels"},
      {with_net("mean=124,116,104"), "net.cfg:7: mean", "from 0 to 1"},
      {edit("pad=1", "xnor=1"), "net.cfg:10: xnor=1", "does not support"},
      {edit("pad=1", "dilation=2"), "net.cfg:10: dilation=2", "pad=1"},
      {edit("filters=8", "filters=8.5"), "net.cfg:8: filters=8.5", "not a whole number"},
      {edit("filters=8", "filters=-8"), "net.cfg:8: filters=-8", "at least 1"},
      {edit("filters=8", "filters=99999999999999999999"), "net.cfg:8: filters", "from 1 to 2147483647"},
      {edit("-1,0", "-1,3"), "net.cfg:16: layers=-1,3", "this is layer 3, and 3 is not a layer before it"},
      {edit("-1,0", "-4"), "net.cfg:16: layers=-4", "count from 0"},
      {edit("-1,0", ","), "net.cfg:16: layers=,", "empty"},
      {edit("-1,0", "0\ngroup_id=1"), "net.cfg:17: group_id=1", "from 0 to 0"},
      {edit("mask=1,2,3", "mask=2,3,4"), "net.cfg:21: mask", "anchors 0 to 3"},
      {edit("num=4", "num=5"), "net.cfg:22: anchors", "num=5 takes 10 numbers"},
      {with_tail("random=.1"), "net.cfg:25: random=.1", "more than 4 times"},
      {edit("classes=3", "classes=4"), "net.cfg:20: layer 5 (yolo)", "filters=27"},
      {with_tail(edit("classes=3", "classes=2", std::string(second_head))), "net.cfg:31: classes=2",
       "the one on line 20 has 3"},
      {edit("width=64", "width=65"), "net.cfg:15: layer 3 (route)", "width=64 height=32, or width=66 height=32"},
      {plain, "with --set width=65: net.cfg:15: ", "width=66", {{"width", "65"}}},
      {plain, "--set width=wide: ", "not a number", {{"width", "wide"}}},
      {plain, "--set width=: ", "missing", {{"width", ""}}},
      {plain, "--set batch=1: ", "at most batch", {{"batch", "1"}}},
      {plain, "--set classes=0: ", "from 1 to", {{"classes", "0"}}},
      {plain, "--set subdivison=1: ", "Did you mean subdivisions?", {{"subdivison", "1"}}},
      {plain, "--set clases=1: ", "Did you mean classes?", {{"clases", "1"}}},
      {plain, "--set filters=8: ", "keys of [net] and of the heads", {{"filters", "8"}}},
      {plain, "--set anchors=1,2: ", "num=4 takes 8 numbers", {{"anchors", "1,2"}}},
      {edit("[yolo]", "[dropout]\n[yolo]"), "--set classes=2: ", "no convolution", {{"classes", "2"}}},
      {plain.substr(0, plain.find("[yolo]")), "--set random=1: ", "has no head", {{"random", "1"}}}};
  for (const Case& each : cases) {
    EXPECT_THAT(refusal(each.text, each.overrides), AllOf(::testing::StartsWith(each.start), HasSubstr(each.part)));
  }
}

TEST(CfgReader, LeavesAnAbsurdSizeToThePlanner) {
  EXPECT_EQ(Reading(edit("filters=8", "filters=8000008")).layer<Convolution>(0).filters, 8000008);
}

TEST(CfgOverrides, ReplaceTheFilesValues) {
  const Reading read(with_net("adam=1").append(second_head),
                     {{"batch", "6"}, {" Batch", "8 "}, {"adam", "0"}, {"random", "1"}, {"classes", "10"}});
  EXPECT_THAT(read.warnings, IsEmpty());
  EXPECT_EQ(read.model.recipe.mini_batch, 4);
  EXPECT_EQ(read.model.recipe.multi_scale.range, 1.4F);
  EXPECT_EQ(read.model.network.classes(), 10);
  EXPECT_EQ(read.layer<Convolution>(4).filters, 45);
  EXPECT_EQ(read.layer<Convolution>(7).filters, 15);
}

TEST(CfgOverrides, ReachEveryHead) {
  const Reading read(std::string(detector).append(second_head),
                     {{"num", "4"}, {"anchors", "9,9, 9,9, 9,9, 9,20"}, {"max", "500"}, {"jitter", "0.1"}});
  EXPECT_EQ(read.model.recipe.max_boxes, 500);
  EXPECT_EQ(read.model.recipe.augmentation.jitter, 0.1F);
  for (const int head : {5, 8}) EXPECT_EQ(read.layer<YoloHead>(head).anchors.back().height, 20);
}

TEST(CfgOverrides, StopbackwardGoesWhereTheFileHasItOrElseAfterTheBackbone) {
  const auto starts = [](const std::string& more, const char* value) {
    const std::string layer = "[convolutional]\nfilters=24\nactivation=linear\n";
    const Reading read("[net]\nwidth=8\nheight=8\nchannels=1\n" + layer + more + layer + layer + layer +
                           "[yolo]\nanchors=1,1\nclasses=19\n",
                       {{"stopbackward", value}});
    std::vector<int64_t> iterations(4);
    for (const Parameter& parameter : read.model.network.parameters)
      iterations[parameter.layer] = parameter.trains_from;
    return iterations;
  };
  EXPECT_THAT(starts("", "50"), ElementsAre(50, 50, 1, 1));
  EXPECT_THAT(starts("stopbackward=800\n", "50"), ElementsAre(50, 1, 1, 1));
  EXPECT_THAT(starts("stopbackward=800\n", "0"), ElementsAre(1, 1, 1, 1));
}

TEST(StockCfgs, OfSupportedModelsReadWithoutAWord) {
  SKIP_WITHOUT_SHARED("cfg");
  for (const std::string name : {"yolov3", "yolov3-tiny", "yolov3-spp", "yolov4", "yolov4-custom", "yolov4-tiny",
                                 "yolov4-tiny-3l", "yolov4x-mish", "yolov7", "yolov7-tiny", "yolov7x"}) {
    const Path path = shared_folder() / "cfg/alexeyab" / (name + ".cfg");
    EXPECT_EQ(read_darknet_cfg(path, {}, [](const auto& it) { ADD_FAILURE() << it; }).network.classes(), 80) << name;
  }
}

TEST(StockCfgs, EachIsReadOrElseRefusedByName) {
  SKIP_WITHOUT_SHARED("cfg");
  int read = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(shared_folder() / "cfg")) {
    if (!file.is_regular_file()) continue;
    Model model;
    try {
      model = read_darknet_cfg(file.path(), {}, [](const std::string&) {});
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), ::testing::StartsWith(file.path().string() + ":"));
      continue;
    }
    EXPECT_GT(parameter_count(model.network), 0) << file.path();
    ++read;
  }
  EXPECT_GE(read, 30);
}

}  // namespace
}  // namespace snugnet::testing
