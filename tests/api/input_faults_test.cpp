// Each kind of slip that Darknet's users have reported, from the command line to the trained weights.

#include <regex>

#include "api/users_project.hpp"
#include "base/text.hpp"
#include "image/image_files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

std::string replaced(const std::string& text, const char* pattern, const char* by) {
  return std::regex_replace(text, std::regex(pattern), by);
}

class Harmless : public UsersProject {
 protected:
  void rewrite_text_files(const std::function<std::string(const std::string&)>& rewrite) const {
    for (const char* name : {"net.cfg", "net.data", "net.names", "train.txt", "scene.txt"})
      project.write(name, rewrite(original.read(name)));
  }

  void move_scene(const Path& image, const Path& labels, std::string_view entry) const {
    project.write(image, scene);
    project.write(labels, original.read("scene.txt"));
    project.write("train.txt", entry);
    for (const char* name : {"scene.png", "scene.txt"}) remove(project / name);
  }

  Project original{"yolo-mse"};
  std::string clean = trained();
};

TEST_F(Harmless, LineEndsAndBlanks) {
  rewrite_text_files([](const std::string& text) { return replaced(text, "\n", "\r\n"); });
  EXPECT_TRUE(trained() == clean);
  rewrite_text_files([](const std::string& text) { return text.substr(0, text.size() - 1); });
  EXPECT_TRUE(trained() == clean);
  rewrite_text_files(
      [](const std::string& text) { return "\n" + replaced(replaced(text, " ", "\t"), "\n", " \n\n\t "); });
  EXPECT_TRUE(trained() == clean);
}

TEST_F(Harmless, Encodings) {
  rewrite_text_files([](const std::string& text) { return "\xEF\xBB\xBF" + text; });
  EXPECT_TRUE(trained() == clean);
  rewrite_text_files([](const std::string& text) { return in_utf16(replaced(text, "\n", "\r\n")); });
  EXPECT_TRUE(trained() == clean);
}

TEST_F(Harmless, CommentsAndCapitals) {
  project.edit("net.cfg", "filters=24", "filters=24 # head");
  project.edit("net.cfg", "width=64", "width=64#96");
  project.edit("net.cfg", "[net]", "[NET]");
  project.edit("net.cfg", "batch=2", "Batch = 2");
  EXPECT_TRUE(trained() == clean);
}

TEST_F(Harmless, ARepeatedKeyWhoseFirstValueWins) {
  project.edit("net.cfg", "subdivisions=1", "subdivisions=1\nsubdivisions=2");
  EXPECT_TRUE(trained() == clean);
  EXPECT_THAT(said, says("warning: net.cfg:4", "line 3"));
}

TEST_F(Harmless, AMisspeltKey) {
  project.edit("net.cfg", "subdivisions=1", "subdivison=2");
  EXPECT_TRUE(trained() == clean);
  EXPECT_THAT(said, says("warning: net.cfg:3", "subdivisions"));
}

TEST_F(Harmless, SpacesBackslashesAndOtherAlphabetsInPaths) {
  project.edit("net.data", "backup=.", "backup = run one/out");
  move_scene("set two/a b.png", "set two/a b.txt", "set two/a b.png");
  EXPECT_TRUE(trained() == clean);
  EXPECT_TRUE(exists(project / "run one/out/net_final.weights"));
  move_scene("set/a.png", "set/a.txt", "set\\a.png");
  EXPECT_TRUE(trained() == clean);
  move_scene("größe/画像.png", "größe/画像.txt", "größe/画像.png");
  EXPECT_TRUE(trained() == clean);
}

TEST_F(Harmless, PathsFromTheWorkingDirectoryTheListOrTheDataFile) {
  move_scene("job/lists/a.png", "job/lists/a.txt", "");
  project.write("job/net.data", "classes=3\ntrain=lists/all.txt\nnames=../net.names");
  for (const char* entry : {"job/lists/a.png", "a.png", "lists/a.png"}) {
    project.write("job/lists/all.txt", entry);
    json_of("train job/net.data net.cfg --deterministic --out out");
    EXPECT_TRUE(project.read("out/net_final.weights") == clean) << entry;
  }
}

TEST_F(Harmless, NamesThatHoldOrMisstateAnEnding) {
  for (const std::string name : {"drawer.png", "b.jpg.v2.jpg", "c.jpeg", "e.Jpg"}) {
    move_scene(name, Path(name).replace_extension(".txt"), name);
    EXPECT_TRUE(trained() == clean) << name;
  }
  move_scene("set/pictures/f.png", "set/labels/f.txt", "set/pictures/f.png");
  EXPECT_TRUE(trained() == clean);
}

TEST_F(Harmless, DecimalCommasAndExponents) {
  project.write("scene.txt", "0 0.5 0.5 0.2 0.2");
  clean = trained();
  for (const char* line : {"0 0,5 0,5 0,2 0,2", "0.0 5e-1 .5 .2 .2"}) {
    project.write("scene.txt", line);
    EXPECT_TRUE(trained() == clean) << line;
  }
}

TEST_F(Harmless, BoxesPastTheEdgeOrWithoutArea) {
  project.write("scene.txt", "0 0.875 0.5 0.25 0.25");
  clean = trained();
  project.write("scene.txt", "0 1 0.5 0.5 0.25\n1 0.5 0.5 0 0.2");
  EXPECT_TRUE(trained() == clean);
  EXPECT_THAT(said, says("clipped 1 box", "scene.txt:1); dropped 1 box", "scene.txt:2"));
}

TEST_F(Harmless, AnExifOrientationThatIsObeyedUnlessIgnored) {
  const std::string jpeg = jpeg_file(read_image(project / "scene.png", 3));
  const std::string tagged = with_orientation(jpeg, 6);
  const auto result_of = [&](const std::string& image, const std::string& flags = "") {
    project.write("scene.png", image);
    const Json objects = json_of("predict net.cfg expected.weights scene.png --threshold 0.1 " + flags).at("images");
    return objects.dump() + json_of("eval net.data net.cfg expected.weights " + flags).dump() + trained(flags);
  };
  write_image(project / "viewed.png", read_image(project.write("tagged.jpg", tagged), 3));
  const std::string as_viewed = result_of(project.read("viewed.png"));
  const std::string as_stored = result_of(jpeg);
  ASSERT_FALSE(as_viewed == as_stored);

  EXPECT_TRUE(result_of(tagged) == as_viewed);
  EXPECT_THAT(said, says("turned 1 image", "--ignore-orientation"));
  EXPECT_TRUE(result_of(tagged, "--ignore-orientation") == as_stored);
  EXPECT_THAT(said, Not(HasSubstr("turned")));
}

TEST_F(Harmless, OtherFormatsOfImage) {
  const Image image = read_image(project / "scene.png", 3);
  project.write("scene.png", bmp_file(image, false));
  EXPECT_TRUE(trained() == clean);
  write_tiff(project / "scene.png", image, 1);
  EXPECT_TRUE(trained() == clean);

  const auto palette = [](png_struct* png, png_info* info) {
    const png_color colours[] = {{1, 2, 3}, {4, 5, 6}};
    png_set_PLTE(png, info, colours, 2);
  };
  add_image("grey.jpg", jpeg_file(ramps({1, 20, 30})));
  add_image("cmyk.jpg", jpeg_file(ramps({4, 20, 30})));
  add_image("progressive.jpg", jpeg_file(ramps({3, 20, 30}), true));
  add_image("deep.png", png_file(2, 16, PNG_COLOR_TYPE_GRAY, {1, 2, 3, 4}));
  add_image("palette.png", png_file(2, 8, PNG_COLOR_TYPE_PALETTE, {0, 1}, palette));
  add_image("alpha.png", png_file(1, 8, PNG_COLOR_TYPE_RGB_ALPHA, {1, 2, 3, 4}));
  EXPECT_FALSE(trained("--set max_batches=4") == clean);
  EXPECT_THAT(json_of("check net.data net.cfg").at("faults"), IsEmpty());
}

TEST_F(Harmless, WeightsThatEndOnALayersBoundary) {
  json_of("partial net.cfg start.weights net.conv.3 3");
  EXPECT_FALSE(trained("net.conv.3") == clean);
  EXPECT_THAT(said, HasSubstr("loaded 3 of 8 layers"));
}

TEST_F(Harmless, UntrainedWeightsThatFindEveryClassEverywhere) {
  const std::string model = "--set classes=200 --set width=16 --set height=16 --device cpu";
  project.write("many.data", "train=train.txt\nvalid=valid.txt\nbackup=.");
  const auto evaluate_on = [&](int images) {
    project.write("valid.txt", replaced(std::string(images, '\n'), "\n", "scene.png\n"));
    return run("eval many.data net.cfg random.weights --threshold 0 --json " + model,
               "ASAN_OPTIONS=$ASAN_OPTIONS:quarantine_size_mb=1");
  };
  const Network network = with_classes(project.network(), 200).value();
  write_darknet_weights(project / "random.weights", network, initial_weights(network, 1));
  const Outcome few = evaluate_on(20);
  const Outcome many = evaluate_on(2000);
  const Json scores = Json::parse(many.out);
  int64_t detections = 0;
  for (const Json& own : scores.at("classes")) detections += own.at("false_positives").get<int64_t>();
  EXPECT_GT(detections, 1'000'000);
  EXPECT_LT(many.peak_bytes - few.peak_bytes, 8 * detections);
}

using Refused = UsersProject;

TEST_F(Refused, AHeadWhoseFiltersDoNotFitItsClasses) {
  project.edit("net.cfg", "classes=3", "classes=4");
  EXPECT_THAT(refusal("model"), says("net.cfg:", "filters=27"));
}

TEST_F(Refused, AHugeLayer) {
  project.edit("net.cfg", "filters=8", "filters=8000008");
  EXPECT_THAT(refusal("memory", "", 3), says("does not fit", "net.cfg:17"));
}

TEST_F(Refused, ASizeThatTheGraphCannotTake) {
  project.write("net.cfg", Project("yolo-ciou").read("net.cfg"));
  project.edit("net.cfg", "width=64", "width=66");
  EXPECT_THAT(refusal("model"), says("net.cfg:", "64", "69"));
}

TEST_F(Refused, MissingLabelsUnlessAllowed) {
  for (const char* name : {"a.png", "b.png"}) add_image(name, scene, "");
  const std::string with_background = trained();
  for (const char* name : {"a.txt", "b.txt"}) remove(project / name);
  EXPECT_THAT(refusal("missing labels"), says("2 images have no label file", "b.txt", "--allow-missing-labels"));
  EXPECT_TRUE(trained("--allow-missing-labels") == with_background);
}

TEST_F(Refused, ASetWithoutAnyBox) {
  project.write("scene.txt", "");
  EXPECT_THAT(refusal("no boxes"), says("train.txt", "no box"));
}

TEST_F(Refused, ClassesThatTheModelLacks) {
  project.write("scene.txt", "1 .5 .5 .2 .2\n3 .5 .5 .2 .2");
  EXPECT_THAT(refusal("unknown classes"), says("scene.txt:2", "no class 3", "1-based"));
  project.write("scene.txt", "-1 .5 .5 .2 .2");
  EXPECT_THAT(refusal("unknown classes"), AllOf(says("scene.txt:1", "no class -1"), Not(HasSubstr("1-based"))));
}

TEST_F(Refused, BoxesInOtherUnits) {
  project.write("scene.txt", "0 32 32 16 16");
  EXPECT_THAT(refusal("boxes in pixels"), says("scene.txt:1", "look like pixels", "Divide"));
  project.write("scene.txt", "0 -0.1 0.5 0.2 0.2");
  EXPECT_THAT(refusal("misplaced boxes"), says("scene.txt:1", "centre lies outside"));
}

TEST_F(Refused, DamagedImagesUnlessSkipped) {
  const std::string clean = trained();
  const Json scores = json_of("eval net.data net.cfg expected.weights");
  const std::string jpeg = jpeg_file(ramps({3, 64, 64}));
  project.write("train.txt", "");
  add_image("half.jpg", jpeg.substr(0, jpeg.size() / 2), "1 .5 .5 .2 .2");
  add_image("scene.png", scene);
  add_image("empty.jpg", "", "2 .5 .5 .2 .2");
  const auto names_both = says("2 images", "half.jpg", "empty.jpg", "--skip-bad-images");
  EXPECT_THAT(refusal("damaged images"), names_both);
  EXPECT_THAT(failure_of("eval net.data net.cfg expected.weights", 2), names_both);

  project.write("train.txt", "gone.jpg\n" + project.read("train.txt"));
  EXPECT_TRUE(trained("--skip-bad-images") == clean);
  EXPECT_THAT(said, says("gone.jpg", "half.jpg", "empty.jpg", "Going on without them"));
  EXPECT_EQ(json_of("eval net.data net.cfg expected.weights --skip-bad-images"), scores);
}

TEST_F(Refused, WeightsThatAreCutShortOrNoWeightsAtAll) {
  const std::string whole = project.read("start.weights");
  project.write("cut.weights", whole.substr(0, 2000));
  EXPECT_THAT(refusal("weights", "cut.weights"), says("cut.weights", "2,000", with_thousands(std::ssize(whole))));
  project.write("page.weights", "<!DOCTYPE html><html><title>Virus scan warning</title></html>");
  EXPECT_THAT(refusal("weights", "page.weights"), says("page.weights", "web page"));
  project.write("other.weights", Project("yolo-ciou").read("start.weights"));
  EXPECT_THAT(refusal("weights", "other.weights"), says("other.weights", with_thousands(std::ssize(whole))));
}

TEST_F(Refused, WeightsForAnotherCountOfClassesUnlessFineTuned) {
  project.write("eighty.data", "train=train.txt\nbackup=eighty");
  json_of("train eighty.data net.cfg --set classes=80");
  EXPECT_THAT(refusal("weights", "eighty/net_final.weights"), says("80 classes", "--fine-tune"));
  trained("eighty/net_final.weights --fine-tune");
  EXPECT_THAT(said, HasSubstr("loaded 7 of 8 layers"));
}

TEST_F(Refused, WeightsPastTheEndOfTheScheduleUnlessCleared) {
  EXPECT_THAT(refusal("weights", "expected.weights"), says("expected.weights", "-clear"));
  EXPECT_FALSE(exists(project / "net_final.weights"));
  EXPECT_EQ(json_of("train net.data net.cfg expected.weights --clear").at("iterations"), 3);
}

TEST_F(Refused, ABackupThatIsAFileOrTooSmall) {
  project.edit("net.data", "backup=.", "saveweights=1\nbackup=scene.png");
  EXPECT_THAT(refusal("checkpoints"), says("scene.png", "is a file", "--out"));
  EXPECT_THAT(failure_of("train net.data net.cfg --out out --set max_batches=1000000000", 2), says("out", "free"));
}

TEST_F(Refused, ClassCountsThatDiffer) {
  project.edit("net.data", "classes=3", "classes=2");
  project.write("net.names", "a\nb\nc\nd\n");
  EXPECT_THAT(refusal("class counts"),
              says("net.data:1", "the model has classes=3", "this file has classes=2", "net.names has 4"));
}

TEST_F(Refused, DataFilesThatAreAbsent) {
  remove(project / "scene.png");
  EXPECT_THAT(refusal("missing images"), says("train.txt:1", "scene.png"));
  remove(project / "train.txt");
  EXPECT_THAT(refusal("list"), says("net.data:2", "cannot find the training list 'train.txt'"));
  remove(project / "net.data");
  EXPECT_THAT(refusal("data"), says("net.data", "No such file"));
}

}  // namespace
}  // namespace snugnet::testing
