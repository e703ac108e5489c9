// The descriptions of the built-in models.

#include <fmt/core.h>

#include "formats/built_in/backbones.hpp"
#include "formats/built_in/family.hpp"
#include "formats/model_file.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

Model described(const Path& name, const std::vector<Override>& overrides = {}) {
  return read_model_file(name, overrides, [](const std::string& warning) { ADD_FAILURE() << warning; });
}

std::string fault_of_setting(const Path& name, const std::string& key, const std::string& value) {
  return message_of([&] { described(name, {{key, value}}); });
}

TEST(Description, EachKindHasThreeSizesThatGrow) {
  for (const std::string kind : {"detector", "classifier"}) {
    int64_t smaller = 0;
    for (const char* size : {"small", "medium", "large"}) {
      const Model model = described(kind + "-" + size, {{"classes", "7"}});
      EXPECT_EQ(model.network.classes(), 7);
      EXPECT_EQ(is_one_of<AnchorFreeHead>(model.network.nodes.back().operation), kind == "detector");
      EXPECT_TRUE(model.recipe.pretraining);
      EXPECT_GT(operation_count(model.network), std::exchange(smaller, operation_count(model.network)));
    }
  }
  EXPECT_TRUE(built_in::is_size(built_in::usual_size));
}

TEST(Description, EveryBackboneServesBothKinds) {
  for (const built_in::Architecture& backbone : built_in::architectures()) {
    for (const char* name : {"detector-small", "classifier-small"}) {
      const Model model = described(name, {{"backbone", std::string(backbone.name)}, {"width", "64"}});
      const Pretraining wanted = model.recipe.pretraining.value_or(Pretraining{});
      EXPECT_EQ(wanted.repository, fmt::format("timm/{}.{}", backbone.name, backbone.usual_tag));
      EXPECT_LT(wanted.layers, model.network.layer_count());
    }
  }
}

TEST(Description, ABackboneMayNameItsTagAndItsOwner) {
  const auto repository = [](const char* backbone) {
    return described("small", {{"backbone", backbone}}).recipe.pretraining.value_or(Pretraining{}).repository;
  };
  EXPECT_EQ(repository("resnet18.tv_in1k"), "timm/resnet18.tv_in1k");
  EXPECT_EQ(repository("me/resnet18.mine"), "me/resnet18.mine");
  EXPECT_FALSE(described("small", {{"pretrained", "0"}}).recipe.pretraining);
}

TEST(Description, TheScheduleFollowsTheLength) {
  for (const int64_t length : {200, 50'000}) {
    const Recipe recipe = described("small", {{"max_batches", std::to_string(length)}}).recipe;
    const Schedule& schedule = recipe.schedule;
    EXPECT_LT(schedule.rate_at(1, 0), schedule.rate_at(schedule.burn_in, 0));
    EXPECT_GT(schedule.rate_at(length / 2, 0), 2 * schedule.rate_at(length, 0));
    EXPECT_THAT(recipe.scale_jitter.value_or(ScaleJitter{}).mosaic_until,
                ::testing::AllOf(::testing::Gt(0), ::testing::Lt(length)));
  }
}

TEST(Description, ABadSettingIsNamedWithItsMend) {
  EXPECT_THAT(fault_of_setting("small", "widht", "64"), says("widht", "no such setting", "Did you mean width?"));
  EXPECT_THAT(fault_of_setting("classifier-small", "neck", "64"), says("neck", "classifier has no such setting"));
  EXPECT_THAT(fault_of_setting("small", "width", "100"), says("multiple of 32", "96 or 128"));
  EXPECT_THAT(fault_of_setting("small", "height", "0"), says("height", "out of range"));
  EXPECT_THAT(fault_of_setting("small", "classes", "0"), says("classes", "out of range"));
  EXPECT_THAT(fault_of_setting("small", "nms", "2"), says("nms", "out of range"));
  EXPECT_THAT(fault_of_setting("small", "backbone", "resnet81"), says("no such architecture", "resnet18", "resnet50"));
  EXPECT_THAT(fault_of_setting("small", "backbone", "../weights/mine"), says("no such architecture", "--pretrained"));
  EXPECT_EQ(described("classifier-small", {{"width", "100"}}).network.input.width, 100);
}

TEST(Description, AnUnknownNameListsTheKnown) {
  const std::string message = message_of([] { described("detector-tiny"); });
  for (const std::string& name : built_in::model_names()) EXPECT_THAT(message, says("detector-tiny", name));
}

TEST(Description, MayBeAFileWithOneSection) {
  const ScratchFolder folder;
  const std::string text = "# mine\n[Detector]\nbackbone=resnet18\nwidth=64\nheight=32\n";
  EXPECT_EQ(described(folder.write("own.cfg", text)).network.input, (Shape{3, 32, 64}));
  const auto fault = [&](const std::string& bad) {
    return message_of([&] { described(folder.write("own.cfg", bad)); });
  };
  EXPECT_THAT(fault(text + "[convolutional]\n"), says("own.cfg:6", "one section"));
  EXPECT_THAT(fault("[classifier]\nwidth=64\nheight=64\n"), says("own.cfg:1", "backbone"));
}

}  // namespace
}  // namespace snugnet::testing
