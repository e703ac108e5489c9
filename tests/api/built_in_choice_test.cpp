// What `train DATA` chooses. The recipe's numbers may be tuned, so only relations between them are checked.

#include "api/built_in_data.hpp"
#include "train/model_choice.hpp"

namespace snugnet::testing {
namespace {

class BuiltInChoice : public ::testing::Test {
 protected:
  static Model chosen_for(const Path& data, std::vector<Override> overrides = {}, int ranks = 1) {
    const Warn quiet = [](const std::string&) {};
    return parse_model(model_for_data(data, {}, std::move(overrides), ranks, quiet), quiet);
  }

  static std::string name_for(const Path& data, const Path& model = {}) {
    return choose_model({.data = data, .model = model}, {}).name;
  }

  static int64_t area_for(const Path& data) { return values_in(chosen_for(data).network.input); }

  Path boxes(const ColouredBlocks& blocks = {}) { return blocks.write_boxes(folder / std::to_string(sets++)); }

  ScratchFolder folder;
  int sets = 0;
};

TEST_F(BuiltInChoice, TheTaskAndTheClassesFollowTheData) {
  const Path classes = ColouredBlocks{.classes = 3}.write_classes(folder / "classes");
  const Path packed = write_packed_digits(folder, "packed", 8, 4);
  const Path listed = write_shapes_data_set(folder / "listed", {32, 32}, 4, 2);
  EXPECT_EQ(name_for(boxes()), "detector-small");
  EXPECT_EQ(name_for(listed, "large"), "detector-large");
  EXPECT_EQ(name_for(classes, "medium"), "classifier-medium");
  EXPECT_EQ(name_for(packed), "classifier-small");
  EXPECT_EQ(name_for(source_folder() / "tests/steps/classifier/net.data"), "classifier-small");
  EXPECT_EQ(chosen_for(boxes()).network.classes(), 2);
  EXPECT_EQ(chosen_for(listed).network.classes(), 3);
  EXPECT_EQ(chosen_for(classes).network.classes(), 3);
  EXPECT_EQ(chosen_for(packed).network.classes(), 4);
}

TEST_F(BuiltInChoice, DataThatShowsNoTaskOrAnotherIsRefused) {
  const auto refusal = [](const Path& data, const Path& model = {}) {
    return message_of([&] { name_for(data, model); });
  };
  const Path unread = ColouredBlocks{}.write_classes(folder / "unread", {"images", "masks"});
  EXPECT_THAT(refusal(unread), says("neither images with boxes nor a folder of images for each class"));
  const Path labelme = ColouredBlocks{.images = 4}.write_classes(folder / "labelme");
  folder.write("labelme/0red/0.json", "{}");
  EXPECT_THAT(refusal(labelme), says("LabelMe", "name classifier-small"));
  EXPECT_EQ(name_for(labelme, "classifier-small"), "classifier-small");
  EXPECT_THAT(refusal(unread / "images"), says("neither images with boxes"));
  EXPECT_THAT(refusal(folder.write("joints.csv", "a.png,1,2\n")), says("of joints", "Name a MODEL"));
  EXPECT_THAT(refusal(ColouredBlocks{}.write_classes(folder / "classes"), "detector-small"), says("no boxes"));
}

TEST_F(BuiltInChoice, TheInputHasTheImagesShapeAndGrowsForSmallObjects) {
  const Shape wide = chosen_for(boxes({.images = 2, .size = {100, 200}})).network.input;
  EXPECT_NEAR(static_cast<double>(wide.width) / static_cast<double>(wide.height), 2, 0.3);
  const int64_t usual = area_for(boxes({.images = 2, .size = {900, 900}}));
  EXPECT_GT(area_for(boxes({.images = 2, .size = {900, 900}, .block = 0.015})), usual);
  EXPECT_LT(area_for(boxes({.images = 2})), usual);
  EXPECT_LT(area_for(write_packed_digits(folder, "packed", 4, 2)),
            area_for(ColouredBlocks{.images = 2, .size = {400, 400}}.write_classes(folder / "photos")));
}

TEST_F(BuiltInChoice, SmallObjectsDoNotPutLargeOnesOutOfReach) {
  const Path data = boxes({.images = 2, .size = {900, 1600}, .block = 0.01});
  EXPECT_GT(chosen_for(data).network.input.width, 1200);
  write_labels(data / "labels/00.txt",
               std::array{TargetBox{{0.5F, 0.5F, 1, 0.5F}, 0}, TargetBox{{0.5F, 0.5F, 0.01F, 0.01F}, 0}});
  folder.write("0/data.yaml", "train: images\nval: images\nnames: [a, b]\n");
  EXPECT_THAT(chosen_for(data).network.input.width, ::testing::AllOf(::testing::Gt(800), ::testing::Le(960)));
  const Options options = {.device = "cpu", .overrides = {{"width", "1280"}}};
  EXPECT_THAT(check({.data = data, .out = folder / "out", .from_scratch = true}, options).warnings,
              ::testing::Contains(says("pixels long")));
}

TEST_F(BuiltInChoice, WhatIsSetComesFirstAndOneSideLeadsTheOther) {
  const Path data = boxes({.images = 2, .size = {50, 100}});
  EXPECT_EQ(chosen_for(data, {{"width", "256"}}).network.input, (Shape{3, 128, 256}));
  EXPECT_EQ(chosen_for(data, {{"height", "64"}}).network.input, (Shape{3, 64, 128}));
  const Model set = chosen_for(data, {{"width", "32"}, {"height", "96"}, {"batch", "6"}, {"max_batches", "7"}}, 2);
  EXPECT_EQ(set.network.input, (Shape{3, 96, 32}));
  EXPECT_EQ(set.recipe.batch(), 6);
  EXPECT_EQ(set.recipe.schedule.iterations, 7);
  EXPECT_EQ(chosen_for(data, {{"epochs", "3"}}).recipe.schedule.iterations, 0);  // they are counted later
}

TEST_F(BuiltInChoice, TheBatchShrinksForLargeInputsAndEachRankGetsAMiniBatch) {
  const Path data = boxes({.images = 2});
  const Recipe usual = chosen_for(data).recipe;
  EXPECT_LT(chosen_for(data, {{"width", "2048"}}).recipe.batch(), usual.batch());
  const Recipe shared = chosen_for(data, {}, 3).recipe;
  EXPECT_EQ(shared.mini_batch, usual.mini_batch);
  EXPECT_EQ(shared.subdivisions, 3);
  EXPECT_EQ(chosen_for(data, {{"batch", "64"}}, 2).recipe.mini_batch, 32);
}

TEST_F(BuiltInChoice, MoreImagesGetMoreIterationsButFewerEpochs) {
  const auto length = [](const Path& data, std::vector<Override> overrides = {}, int ranks = 1) {
    return chosen_for(data, std::move(overrides), ranks).recipe.schedule.iterations;
  };
  const Path few = write_packed_digits(folder, "few", 200, 2);
  const Path many = write_packed_digits(folder, "many", 20'000, 2);
  EXPECT_GT(length(many), length(few));
  EXPECT_LT(length(many), 100 * length(few));
  EXPECT_GT(length(few, {{"pretrained", "0"}}), length(few));
  EXPECT_LT(length(many, {}, 4), length(many));
  EXPECT_GT(length(many, {{"width", "1024"}}), length(many)) << "a smaller batch must not mean fewer epochs";
}

TEST_F(BuiltInChoice, ClassesThatAMirrorWouldConfuseAreNotFlipped) {
  const auto flips = [this](const std::vector<std::string>& names, std::vector<Override> overrides = {}) {
    const ColouredBlocks blocks = {std::ssize(names), static_cast<int32_t>(names.size()), {8, 8}};
    const Path data = blocks.write_classes(folder / std::to_string(sets++), names);
    return chosen_for(data, std::move(overrides)).recipe.augmentation.flip;
  };
  EXPECT_TRUE(flips({"cat", "dog"}));
  EXPECT_TRUE(flips({"a", "b"}));
  EXPECT_FALSE(flips({"turn_Left", "turn_right"}));
  EXPECT_TRUE(flips({"left", "right"}, {{"flip", "1"}}));
  EXPECT_FALSE(flips({"a", "b", "c", "d", "e", "f", "g", "h", "i", "j"}));
  EXPECT_FALSE(flips({"б", "г", "д", "е", "з", "и", "к", "л", "р", "я"}));
  EXPECT_FALSE(chosen_for(write_packed_digits(folder, "digits", 20, 10)).recipe.augmentation.flip);
}

}  // namespace
}  // namespace snugnet::testing
