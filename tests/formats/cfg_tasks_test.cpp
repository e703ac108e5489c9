// What classifiers, pose models and the rarer detectors bring to a cfg.

#include <gmock/gmock.h>

#include "formats/darknet/cfg.hpp"
#include "graph/shape_inference.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class CfgTasks : public ::testing::Test {
 protected:
  /// `rest` starts on line 5.
  Model read(const std::string& rest, const std::vector<Override>& overrides = {}) {
    return parse_darknet_cfg("[net]\nwidth=16\nheight=16\nchannels=3\n" + rest, "net.cfg", overrides,
                             [&](const std::string& it) { warnings.push_back(it); });
  }

  std::string refusal(const std::string& rest) {
    return message_of([&] { read(rest); });
  }

  std::vector<std::string> warnings;
  const std::string classifier = "[connected]\noutput=5\n[softmax]\n";
  const std::string pose = "[connected]\noutput=14\n[joints]\njoints=7\n";
};

TEST_F(CfgTasks, ACostIsPartOfItsSoftmax) {
  const Model model =
      read("label_smooth_eps=0.1\n" + classifier + "temperature=3\n[cost]\ntype=sse\n", {{"classes", "9"}});
  EXPECT_EQ(model.network.classes(), 9);
  EXPECT_EQ(model.network.head<ClassHead>(), (ClassHead{{3, 0.1F, 1}}));
  EXPECT_THAT(refusal("[conv]\n[cost]\n"), HasSubstr(":6: Snugnet supports [cost] only after [softmax]"));
  EXPECT_THAT(refusal(classifier + "[dropout]\n"), HasSubstr(":8: [dropout] follows the model's head"));
  EXPECT_THAT(refusal(classifier + "tree=9k.tree\n"), HasSubstr(":8: tree=9k.tree: Snugnet does not support this"));
  EXPECT_THAT(refusal("[conv]\nfilters=25\n[yolo]\nanchors=1,1\n[route]\nlayers=0\n[softmax]\n"),
              HasSubstr(":11: the model already has a head on line 7"));
}

TEST_F(CfgTasks, KeysOfAugmentationWorkOrAreWarnedOf) {
  const std::string keys = "cutmix=1\nblur=1\nangle=7\naspect=.75\nmax_crop=20\n";
  EXPECT_EQ(read(keys + classifier).recipe.framing,
            (Framing{.least_side = 16, .most_side = 20, .aspect = 0.75F, .angle = 7, .blur = 15, .cutmix = true}));
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_EQ(read(keys + "[conv]\nfilters=25\n[region]\nanchors=1,1\n").recipe.framing, Framing{});
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("blur=1"), HasSubstr("cutmix=1")));
  warnings.clear();
  EXPECT_EQ(read(keys + pose).recipe.framing, Framing{.angle = 7});
  EXPECT_THAT(warnings,
              ElementsAre(HasSubstr("blur"), HasSubstr("cutmix"), HasSubstr("aspect"), HasSubstr("max_crop")));
}

TEST_F(CfgTasks, TheCountOfJointsChoosesTheSkeleton) {
  const Model lsp = read(pose, {{"joints", "14"}, {"shift", "2"}});
  EXPECT_EQ(infer_shapes(lsp.network)[0].channels, 28);
  EXPECT_EQ(lsp.network.head<JointHead>().mirrored,
            (JointHead::Pairs{{0, 5}, {1, 4}, {2, 3}, {6, 11}, {7, 10}, {8, 9}}));
  EXPECT_EQ(lsp.recipe.pose_crop, (PoseCrop{1.5F, 2, 2}));
  EXPECT_EQ(read(pose + "symmetric_joints=1,2\n").network.head<JointHead>().mirrored, (JointHead::Pairs{{1, 2}}));
  EXPECT_TRUE(lsp.recipe.augmentation.flip);
  EXPECT_FALSE(read(pose, {{"joints", "3"}}).recipe.augmentation.flip);
  EXPECT_THAT(warnings, IsEmpty());
  read(pose, {{"joints", "3"}, {"flip", "1"}});
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("left and right joints do not change places")));
  EXPECT_THAT(refusal(pose + "limbs=1,7\n"), HasSubstr("7 is out of range"));
  EXPECT_THAT(refusal("[connected]\noutput=10\n[joints]\njoints=7\n"), HasSubstr("output=14"));
}

TEST_F(CfgTasks, AnOptimiserFromSetReplacesTheFilesOwn) {
  const auto method = [&](const std::string& keys, const std::vector<Override>& overrides) {
    return read(keys + classifier, overrides).recipe.optimiser.method;
  };
  EXPECT_EQ(method("adagrad=1\n", {}), Method::adagrad);
  EXPECT_EQ(method("adagrad=1\n", {{"adam", "1"}}), Method::adam);
  EXPECT_EQ(method("adam=1\n", {{"adagrad", "1"}}), Method::adagrad);
  EXPECT_EQ(method("adagrad=1\n", {{"adagrad", "0"}}), Method::sgd);
  EXPECT_EQ(method("adam=1\n", {{"adamw", "1"}}), Method::adamw);
  EXPECT_THAT(refusal("adam=1\nadagrad=1\n" + classifier), HasSubstr("adam is switched on too"));
}

TEST_F(CfgTasks, SharedWeightsAreStoredOnceAndMustFit) {
  const std::string twins = "[conv]\nfilters=3\n[conv]\nfilters=3\nshare_index=0\n[conv]\nfilters=3\nshare_index=-1\n";
  const Network network = read(twins).network;
  EXPECT_EQ(network.nodes[network.layers[2].first].parameters, network.nodes[0].parameters);
  EXPECT_EQ(parameter_count(network), 12);
  EXPECT_THAT(refusal(twins + "size=3\n"), AllOf(HasSubstr(":12: share_index=-1"), HasSubstr("do not fit this layer")));
  EXPECT_THAT(refusal("[conv]\nfilters=3\nstopbackward=1\n[conv]\nfilters=3\nshare_index=0\n"),
              HasSubstr("Freeze both or neither"));
}

TEST_F(CfgTasks, ShapesThatCannotWorkAreRefusedByLine) {
  EXPECT_THAT(refusal("[reorg]\nstride=2\n"), HasSubstr(":5: layer 0 (reorg): the square of stride=2"));
  EXPECT_THAT(refusal("[reorg3d]\nstride=3\n"), HasSubstr("width=15 height=15"));
  EXPECT_THAT(refusal("[conv]\n[conv]\nfilters=2\n[sam]\nfrom=0\n"), HasSubstr("it multiplies 16x16x1 by 16x16x2"));
  EXPECT_THAT(refusal("[conv]\n[crop]\n"), HasSubstr(":6: [crop] works on images"));
  EXPECT_THAT(refusal("[conv]\n[Gaussian_yolo]\nanchors=1,1\nclasses=2\n"), HasSubstr("Set filters=11"));
  EXPECT_THAT(refusal("[maxpool]\nstride=2,1\nstrideW=1\n"), HasSubstr("this [maxpool] is written for another fork"));
}

TEST_F(CfgTasks, MixupsNumberChoosesTheKindsOfMix) {
  const auto kinds = [&](int mix) {
    const Recipe recipe = read("mixup=" + std::to_string(mix) + "\n" + classifier).recipe;
    return std::vector{recipe.framing.mixup, recipe.framing.cutmix, recipe.augmentation.mosaic};
  };
  EXPECT_THAT(kinds(1), ElementsAre(true, false, false));
  EXPECT_THAT(kinds(2), ElementsAre(false, true, false));
  EXPECT_THAT(kinds(3), ElementsAre(false, false, true));
  EXPECT_THAT(kinds(4), ElementsAre(false, true, true));
}

TEST(DeepPoseModels, HaveTheOriginalsParameters) {
  const auto parameters = [](const char* name) {
    return parameter_count(
        read_darknet_cfg(source_folder() / "models" / name, {}, [](const std::string& it) { FAIL() << it; }).network);
  };
  EXPECT_EQ(parameters("deeppose-alexnet.cfg"), 58'338'702);
  EXPECT_EQ(parameters("deeppose-resnet50.cfg"), 23'508'032 + 2049 * 14);  // ResNet-50 without its classifier, and ours
}

}  // namespace
}  // namespace snugnet::testing
