#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "data/data_file.hpp"
#include "data/image_list.hpp"
#include "image/image_files.hpp"
#include "support/files.hpp"
#include "tasks/detection/detection_set.hpp"
#include "tasks/detection/labels.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::FloatNear;
using ::testing::IsEmpty;
using ::testing::Not;

auto is_truth(int32_t class_id, float x, float y, float width, float height) {
  const auto near = [](float value) { return FloatNear(value, 1e-6F); };
  return FieldsAre(FieldsAre(near(x), near(y), near(width), near(height)), class_id);
}

/// Works in a scratch folder, since paths in these files count from the working directory.
class UsersFiles : public ::testing::Test {
 protected:
  UsersFiles() { std::filesystem::current_path(folder.path()); }
  ~UsersFiles() override {
    std::error_code ignored;
    std::filesystem::current_path(before, ignored);
  }

  DataFile data_from(std::string_view text, int64_t classes = 2) {
    folder.write("set/my.data", text);
    return read_data_file("set/my.data", classes, warn);
  }
  DetectionSet set_from(std::string_view list) {
    folder.write("lists/train.txt", list);
    return {"lists/train.txt", rules, warn};
  }
  void add_image(const Path& image, const Path& labels, std::string_view text = "0 .5 .5 .2 .2") const {
    folder.write(image, jpeg);
    folder.write(labels, text);
  }
  std::vector<TargetBox> truths_from(std::string_view labels) {
    add_image("a.jpg", "a.txt", labels);
    const DetectionSet set = set_from("a.jpg");
    return set.targets(0);
  }
  std::string refusal_of(std::string_view labels) {
    return message_of([&] { truths_from(labels); });
  }

  Path before = std::filesystem::current_path();
  ScratchFolder folder;
  std::string jpeg = jpeg_file(ramps({3, 32, 48}));
  DetectionSetRules rules = {.classes = 3, .data_folder = "set"};
  std::vector<std::string> warnings;
  Warn warn = [this](const std::string& warning) { warnings.push_back(warning); };
};

TEST_F(UsersFiles, DataFileIsTheSameHoweverItWasSaved) {
  folder.write("set/train.txt", "");
  folder.write("set/my.names", "\xEF\xBB\xBFtraffic light \r\n\r\n\tdog");
  const std::string plain = "classes=2\ntrain=train.txt\nnames=my.names\nbackup=run one/out#1\nsavelast=50\n";
  const DataFile expected = {.path = "set/my.data",
                             .train = "set/train.txt",
                             .names = {"traffic light", "dog"},
                             .backup = "run one/out#1",
                             .save_last_every = 50,
                             .names_file = "set/my.names"};
  EXPECT_EQ(data_from(plain), expected);
  EXPECT_EQ(data_from(in_utf16(plain)), expected);
  EXPECT_EQ(
      data_from("; mine\r\n\r\n\tClasses = 2#3 \r\n train\t= \"train.txt\" # all\r\nvalid =\r\nnames = my.names\r\n"
                "results=results\r\nbackup = run one\\out#1\r\nsavelast = 50"),
      expected);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(UsersFiles, DataFileDefaults) {
  const DataFile data = data_from("");
  EXPECT_THAT(data.names, ElementsAre("class 0", "class 1"));
  EXPECT_EQ(data.backup, "backup");
  EXPECT_FALSE(data.train || data.valid || std::filesystem::exists("backup"));
}

TEST_F(UsersFiles, DataFileWarnsOfSlipsAndAbsentLists) {
  const DataFile data = data_from("backup=a\nbackup=b\nvallid=v.txt\ntrain=t.txt\nvalid=v.txt\n");
  EXPECT_EQ(data.backup, "a");
  EXPECT_FALSE(data.train || data.valid);
  EXPECT_THAT(warnings, ElementsAre(says("my.data:2", "line 1"), says("my.data:3", "did you mean 'valid'"),
                                    says("my.data:4", "t.txt"), says("my.data:5", "v.txt")));
}

TEST_F(UsersFiles, DataFileRefusals) {
  folder.write("set/my.names", "a\nb\nc\nd\n");
  EXPECT_THAT(message_of([&] { data_from("names=my.names\nclasses=3"); }),
              says("my.data:2", "model has classes=2", "this file has classes=3", "set/my.names has 4 names"));
  EXPECT_THAT(message_of([&] { data_from("names=my.names"); }), says("no count", "4 names"));
  EXPECT_THAT(message_of([&] { data_from("\nnames=lost.names"); }), says("my.data:2", "lost.names"));
  EXPECT_THAT(message_of([&] { data_from("saveweights=often"); }), says("my.data:1", "whole number"));
  EXPECT_THAT(message_of([&] { data_from("[net]\nbatch=1"); }), says("my.data:1", "model file"));
}

TEST_F(UsersFiles, PathsCountFromTheWorkingDirectoryThenTheListThenTheDataFile) {
  for (const char* image : {"a", "lists/a", "set/a", "lists/b", "set/b", "set/c"}) {
    add_image(Path(image) += ".jpg", Path(image) += ".txt");
  }
  const DetectionSet set = set_from("a.jpg\nb.jpg\nc.jpg\n");
  EXPECT_THAT((std::vector{set.image_path(0), set.image_path(1), set.image_path(2)}),
              ElementsAre("a.jpg", "lists/b.jpg", "set/c.jpg"));
}

TEST_F(UsersFiles, EveryOrdinaryNameFindsItsImageAndLabels) {
  add_image("set two/a b.png", "set two/a b.txt");
  add_image("set/drawer.png", "set/drawer.txt");
  add_image("größe/b.jpg.v2.jpg", "größe/b.jpg.v2.txt");
  add_image("voc/JPEGImages/c.jpeg", "voc/labels/c.txt");
  add_image("images/coco/images/train/e.Jpg", "images/coco/labels/train/e.txt");
  add_image("mine/photos/f.bmp", "mine/labels/f.txt");
  const DetectionSet set = set_from(
      "# six images\r\n\"set two/a b.png\"\r\n\r\n  set\\drawer.png\t\r\ngröße/b.jpg.v2.jpg\nvoc/JPEGImages/c.jpeg\n"
      "./images/coco/images/train/e.Jpg\n" +
      (folder / "mine/photos/f.bmp").string());
  ASSERT_EQ(set.size(), 6);
  for (int64_t i = 0; i < set.size(); ++i) EXPECT_EQ(set.targets(i).size(), 1) << set.image_path(i);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(UsersFiles, ALongListKeepsItsOrder) {
  add_image("a.jpg", "a.txt");
  add_image("bb.jpg", "bb.txt", "1 .5 .5 .2 .2\n2 .5 .5 .2 .2");
  std::string list;
  for (int i = 0; i < 5000; ++i) list += i % 3 == 0 ? "a.jpg\n" : "bb.jpg\n";
  const DetectionSet set = set_from(list);
  ASSERT_EQ(set.size(), 5000);
  for (int i = 0; i < 5000; ++i) {
    ASSERT_EQ(set.image_path(i), i % 3 == 0 ? "a.jpg" : "bb.jpg");
    ASSERT_EQ(set.targets(i).back().class_id, i % 3 == 0 ? 0 : 2);
  }
}

TEST_F(UsersFiles, MissingImagesAreCountedAndTheFirstShown) {
  EXPECT_THAT(
      message_of([&] { set_from("1\n2\n3\n4\n5\n6\n7\n"); }),
      AllOf(says("cannot find 7 images", "train.txt:1", "train.txt:5", "and 2 more"), Not(says("train.txt:6"))));
  EXPECT_THAT(message_of([&] { set_from("\n"); }), says("names no image"));
}

TEST_F(UsersFiles, MissingLabelsNeedTheFlagButEmptyOnesAreBackground) {
  add_image("a.jpg", "a.txt");
  add_image("empty.jpg", "empty.txt", "");
  folder.write("bare.jpg", jpeg);
  EXPECT_THAT(set_from("a.jpg\nempty.jpg").targets(1), IsEmpty());
  EXPECT_THAT(message_of([&] { set_from("empty.jpg"); }), says("no box"));
  EXPECT_THAT(message_of([&] { set_from("a.jpg\nbare.jpg"); }),
              says("1 image has no label file", "bare.txt", "--allow-missing-labels"));
  rules.allow_missing_labels = true;
  EXPECT_THAT(set_from("a.jpg\nbare.jpg").targets(1), IsEmpty());
  EXPECT_THAT(warnings, ElementsAre(says("1 image has no label file", "background")));
}

TEST_F(UsersFiles, LabelsAreTheSameHoweverTheyAreSpelt) {
  for (const std::string& labels : std::vector<std::string>{
           "1 0.5 0.5 0.2 0.2", "1 0,5 0,5 0,2 0,2\n", "1.0 5e-1 .5 .2 +.2", "\r\n\t1\t0.5  0.5 0.2 0.2 \r\n\r\n",
           "1,0.5,0.5,0.2,0.2", "1;0,5;0,5;0,2;0,2", "1 .5 .5 .2 .2 # dog", in_utf16("1 0.5 0.5 0.2 0.2\r\n")}) {
    EXPECT_THAT(truths_from(labels), ElementsAre(is_truth(1, 0.5F, 0.5F, 0.2F, 0.2F))) << labels;
  }
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(UsersFiles, FaultyLabelsAreRefusedWithTheirLikelyCause) {
  EXPECT_THAT(refusal_of("1 .5 .5 .2 .2\n3 .5 .5 .2 .2"), says("a.txt:2", "no class 3", "0 to 2", "1-based"));
  EXPECT_THAT(refusal_of("0 .5 .5 .2 .2\n3 .5 .5 .2 .2"), AllOf(says("no class 3"), Not(says("1-based"))));
  EXPECT_THAT(refusal_of("-1 .5 .5 .2 .2"), says("a.txt:1", "no class -1"));
  EXPECT_THAT(refusal_of("0.5 .5 .2 .2 0"), says("not a whole number"));
  EXPECT_THAT(refusal_of("0 32 32 16 16"), says("look like pixels"));
  EXPECT_THAT(refusal_of("0 -0.1 0.5 0.2 0.2"), says("centre lies outside"));
  EXPECT_THAT(refusal_of("0 .5 .5 -.2 .2"), says("negative"));
  EXPECT_THAT(refusal_of("dog .5 .5 .2 .2\n0 nan .5 .2 .2"), says("2 faults", "numbers"));
  EXPECT_THAT(refusal_of("0 .5 .5 .2"), says("4 values, not 5"));
  EXPECT_THAT(refusal_of("0 .1 .1 .5 .1 .5 .5"), says("segmentation"));
  EXPECT_THAT(refusal_of(jpeg), says("a.txt", "not text"));
}

TEST_F(UsersFiles, BoxesAreClippedOrDroppedWithOneWarning) {
  EXPECT_THAT(truths_from("0 .9 .5 .4 .2\n1 .5 .5 0 .2\n2 .5 .5 .2 0\n1 .1 .5 .2002 .2"),
              ElementsAre(is_truth(0, 0.85F, 0.5F, 0.3F, 0.2F), is_truth(1, 0.10005F, 0.5F, 0.2001F, 0.2F)));
  EXPECT_THAT(warnings, ElementsAre(says("clipped 1 box", "a.txt:1", "dropped 2 boxes", "a.txt:2")));
}

TEST_F(UsersFiles, WrittenFilesReadBack) {
  const std::vector<Path> images = {"#1 a.jpg", " größe.jpg"};
  for (const Path& image : images) add_image(image, Path(image).replace_extension(".txt"));
  const DataFile data = {.path = "my.data",
                         .train = "list #1.txt",
                         .valid = folder / "list #1.txt",
                         .names = {"traffic light", "#2"},
                         .backup = "run one; two",
                         .save_every = 500,
                         .save_last_every = 20,
                         .names_file = "my.names"};
  write_image_list("list #1.txt", images);
  write_names("my.names", data.names);
  write_data_file(data);
  EXPECT_EQ(read_data_file("my.data", 2, warn), data);
  const DetectionSet set("list #1.txt", rules, warn);
  EXPECT_EQ((std::vector{set.image_path(0), set.image_path(1)}), images);
  EXPECT_THAT(message_of([] { write_names("my.names", std::vector<std::string>{"two\nlines"}); }), says("one line"));
}

TEST_F(UsersFiles, WrittenLabelsKeepEveryBit) {
  EXPECT_TRUE(rc::check([&] {
    const auto fraction = [](int from, int to) { return static_cast<float>(*rc::gen::inRange(from, to)) / 9973; };
    const Box box = Box::from_edges(fraction(0, 5000), fraction(0, 5000), fraction(5000, 9974), fraction(5000, 9974));
    write_labels("a.txt", std::vector<TargetBox>{{box, 2}, TargetBox{}});
    std::vector<TargetBox> read;
    for (const Annotation& own : LabelReader(3).read("a.txt", "a.jpg", 0).objects)
      read.push_back({own.box, own.class_id});
    RC_ASSERT(::testing::Value(read, ElementsAre(FieldsAre(FieldsAre(box.x, box.y, box.width, box.height), 2))));
  }));
}

TEST(BloodCells, LoadWithAWarningOfTheBoxWithoutAreaInEachList) {
  SKIP_WITHOUT_SHARED("data/bccd");
  std::vector<std::string> warnings;
  const Warn warn = [&](const std::string& warning) { warnings.push_back(warning); };
  const Path folder = shared_folder() / "data/bccd";
  const DataFile data = read_data_file(folder / "bccd.data", 3, warn);
  EXPECT_THAT(data.names, ElementsAre("RBC", "WBC", "Platelets"));
  const DetectionSet train(data.train.value_or(""), {3, folder}, warn);
  const DetectionSet valid(data.valid.value_or(""), {3, folder}, warn);
  EXPECT_EQ(train.size(), 205);
  EXPECT_EQ(valid.size(), 87);
  EXPECT_THAT(warnings, ElementsAre(says("train.txt: dropped 1 box without area", "00343.txt:4"),
                                    says("valid.txt: dropped 1 box without area", "00338.txt:13")));
}

}  // namespace
}  // namespace snugnet::testing
