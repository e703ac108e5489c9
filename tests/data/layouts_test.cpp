// The layouts in which a detector's data sets are downloaded.

#include <fmt/format.h>

#include "data/splits.hpp"
#include "support/files.hpp"
#include "tasks/detection/layouts/layout_sets.hpp"

namespace snugnet::testing {
namespace {

using ::testing::ElementsAre;
using Files = std::vector<std::pair<std::string, std::string>>;

// Every layout below holds these two images of 200 x 100 pixels. No test here decodes one.
constexpr const char* training_image = "a: cat 20,10,60,50 dog 100,0,200,100";
constexpr const char* validation_image = "b: dog 40,40,80,60";
constexpr const char* rows_of_a = "0 0.2 0.3 0.2 0.4\n1 0.75 0.5 0.5 1\n";
constexpr const char* rows_of_b = "1 0.3 0.5 0.2 0.2\n";

std::string voc_object(std::string_view name, std::array<int, 4> edges, std::string_view more = "") {
  return fmt::format(
      "<object><name>{}</name>{}\n<bndbox><xmin>{}</xmin><xmax>{}.0</xmax><ymin>{}</ymin><ymax>{}</ymax></bndbox>"
      "</object>\n",
      name, more, edges[0] + 1, edges[2], edges[1] + 1, edges[3]);
}

std::string voc_file(std::string_view objects) {
  return fmt::format("<annotation>\n<size><width>200</width><height>100</height></size>\n{}</annotation>", objects);
}

std::string coco_file(std::string_view image, std::string_view annotations,
                      std::string_view categories = R"({"id": 7, "name": "dog"}, {"id": 3, "name": "cat"})") {
  return fmt::format(R"({{"info": {{"images": [1]}}, "annotations": [{}],)"
                     "\n"
                     R"("images": [{{"id": 9, "file_name": "{}", "width": 200, "height": 100}}], "categories": [{}]}})",
                     annotations, image, categories);
}

const std::string xml_of_a = voc_file(voc_object("cat", {20, 10, 60, 50}) + voc_object("dog", {100, 0, 200, 100}));
const std::string xml_of_b = voc_file(voc_object("dog", {40, 40, 80, 60}));
constexpr const char* coco_of_a =
    R"({"image_id": 9, "category_id": 3, "bbox": [20, 10, 40, 40], "segmentation": [[1, 2, 3, 4, 5, 6]]},)"
    R"({"image_id": "9", "category_id": 7.0, "bbox": [], "segmentation": [[100, 0, 150, 9, 120, 20], [200, 100]]})";
constexpr const char* coco_of_b = R"({"image_id": 9, "category_id": 7, "bbox": [40, 40, 40, 20], "area": NaN})";

class Downloaded : public ::testing::Test {
 protected:
  void write(const Files& files) const {
    for (const auto& [name, text] : files) folder.write("set/" + name, text);
  }

  void replace_all(const Files& files) const {
    remove_all(folder / "set");
    write(files);
  }

  LayoutSets read(const std::string& data = "") {
    said.clear();
    return read_layout_sets(folder / "set" / data, wanted, Warn([&](const std::string& text) { said += text + "\n"; }));
  }

  std::string refusal(const std::string& data = "") {
    return message_of([&] { read(data); });
  }

  /// A line for each image, with its boxes' edges in pixels.
  static std::vector<std::string> listing(const LayoutSets& data, Split split) {
    const DetectionSet& set = data.sets[split];
    std::vector<std::string> lines;
    for (int64_t index = 0; index < set.size(); ++index) {
      std::string& line = lines.emplace_back(set.image_path(index).stem().string() + ":");
      for (const auto& [box, class_id, kind] : set.annotations(index)) {
        line += fmt::format(" {}{} {},{},{},{}",
                            kind == Annotation::Kind::crowd       ? "crowd of "
                            : kind == Annotation::Kind::difficult ? "difficult "
                                                                  : "",
                            data.file.names.at(class_id), std::lround(200 * box.left()), std::lround(100 * box.top()),
                            std::lround(200 * box.right()), std::lround(100 * box.bottom()));
      }
    }
    return lines;
  }

  void expect_both_images(const Files& files, const std::string& data = "") {
    SCOPED_TRACE(files.front().first + ": " + files.front().second);
    replace_all(files);
    const LayoutSets sets = read(data);
    EXPECT_THAT(sets.file.names, ElementsAre("cat", "dog"));
    EXPECT_THAT(listing(sets, Split::training), ElementsAre(training_image));
    ASSERT_TRUE(sets.sets.validation);
    EXPECT_THAT(listing(sets, Split::validation), ElementsAre(validation_image));
    EXPECT_FALSE(sets.file.holds_out);
  }

  /// Roboflow's folders, with these files.
  static Files in_splits(Files files) {
    files.insert(files.end(), {{"train/images/a.jpg", ""},
                               {"train/labels/a.txt", rows_of_a},
                               {"valid/images/b.PNG", ""},
                               {"valid/labels/b.txt", rows_of_b}});
    return files;
  }

  ScratchFolder folder;
  DataWanted wanted = {.training = true};
  std::string said;
};

TEST_F(Downloaded, EverySpellingOfDataYamlGivesTheSameBoxes) {
  for (const std::string& yaml : std::vector<std::string>{
           "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\nnames: ['cat', 'dog']",
           "path: .\nTrain: [train/images]\nvalidation: valid/images/\nnames:\n  1: dog\n  '0': cat\n",
           "path: /content/gone\rtrain: train\rval: valid\rnames:\r- cat\r- dog\r",
           "train: D:\\work\\train\\images\nval: project-2/valid/images\nnames: [cat, dog]\ndownload: exit 1",
           "path: ../set\ntrain: list.txt\nval:\ntest: valid/images\nnames: [cat, dog]",
           in_utf16("train: train/images\r\nval: valid/images\r\nnames: [cat, dog]\r\n")}) {
    const Files files =
        in_splits({{"data.yaml", yaml}, {"list.txt", "./train/images/a.jpg\n"}, {"train/images/._a.jpg", ""}});
    expect_both_images(files);
    expect_both_images(files, "data.yaml");
  }
}

TEST_F(Downloaded, EveryLayoutOfYoloLabelsGivesTheSameBoxes) {
  const std::string names = "cat\ndog\n";
  expect_both_images(in_splits({{"classes.txt", names}}));
  expect_both_images({{"train/_darknet.labels", names},
                      {"train/a.jpg", ""},
                      {"train/a.txt", rows_of_a},
                      {"valid/b.jpg", ""},
                      {"valid/b.txt", rows_of_b},
                      {"test/c.jpg", ""},
                      {"test/c.txt", rows_of_b}});
  expect_both_images({{"job/obj.data", "classes = 2\ntrain = data/train.txt\nnames = data/obj.names\n"},
                      {"job/obj.names", names},
                      {"job/train.txt", "data/obj_train_data/a.PNG\n"},
                      {"job/valid.txt", "obj_valid_data/b.PNG\n"},
                      {"job/obj_train_data/a.PNG", ""},
                      {"job/obj_train_data/a.txt", rows_of_a},
                      {"job/obj_valid_data/b.PNG", ""},
                      {"job/obj_valid_data/b.txt", rows_of_b}});
  expect_both_images({{"pets.names", names},
                      {"Pics/train2/a.jpg", ""},
                      {"Pics/val/b.jpg", ""},
                      {"yolo/train2/a.txt", rows_of_a},
                      {"yolo/val/b.TXT", rows_of_b},
                      {"yolo/val/a.txt", rows_of_b}});
  expect_both_images({{"classes.txt", names},
                      {"train.txt", "images/a.jpg"},
                      {"val.txt", "images/b.jpg"},
                      {"images/a.jpg", ""},
                      {"images/b.jpg", ""},
                      {"labels/a.txt", rows_of_a},
                      {"labels/b.txt", rows_of_b}});
}

TEST_F(Downloaded, SplitsAreFoundByAnyUsualName) {
  for (const auto& [train, valid] : {std::pair("trainset", "valset"),
                                     {"train_data/images/train", "train_data/images/val"},
                                     {"pets_train", "pets_test"},
                                     {"zip/Training Set", "zip/dev2"}}) {
    expect_both_images({{fmt::format("{}/a.jpg", train), ""},
                        {fmt::format("{}/a.txt", train), rows_of_a},
                        {fmt::format("{}/b.jpg", valid), ""},
                        {fmt::format("{}/b.txt", valid), rows_of_b},
                        {"classes.txt", "cat\ndog"}});
  }
  expect_both_images({{"labels/ds/train2017.txt", "./a.jpg"},
                      {"labels/ds/val2017.txt", "./b.jpg"},
                      {"labels/ds/a.jpg", ""},
                      {"labels/ds/b.jpg", ""},
                      {"labels/ds/a.txt", rows_of_a},
                      {"labels/ds/b.txt", rows_of_b},
                      {"labels/ds/classes.txt", "cat\ndog"},
                      {"model.onnx.data", "\1\2"},
                      {"annotations/instances_val2017.json", coco_file("b.jpg", coco_of_b)}});

  replace_all(
      {{"beaker/a.jpg", ""}, {"beaker/a.txt", rows_of_a}, {"test_tube/b.jpg", ""}, {"test_tube/b.txt", rows_of_b}});
  const LayoutSets whole = read();
  EXPECT_TRUE(whole.file.holds_out || whole.sets.training->size() == 2);
}

TEST_F(Downloaded, LabelsAndImagesComeFromTheLikeliestFolderOrNone) {
  expect_both_images(in_splits(
      {{"classes.txt", "cat\ndog"}, {"train/auto_labels/a.txt", rows_of_b}, {"exp/train/labels/a.txt", rows_of_b}}));
  replace_all({{"images/a.jpg", ""}, {"masks/a.png", ""}, {"labels/a.txt", rows_of_a}, {"classes.txt", "cat\ndog"}});
  EXPECT_THAT(listing(read(), Split::training), ElementsAre(training_image));
  replace_all({{"images/a.jpg", ""}, {"new/a.txt", rows_of_a}, {"old/a.txt", rows_of_b}});
  EXPECT_THAT(refusal(), says("its labels may be", "set/new", "set/old"));

  replace_all({{"all.json", coco_file("a.jpg", coco_of_a)}, {"depth/a.jpg", ""}, {"images/a.jpg", ""}});
  EXPECT_EQ(read().sets.training->image_path(0), folder / "set/images/a.jpg");
  rename(folder / "set/images", folder / "set/rgb");
  EXPECT_THAT(refusal(), says("its images may be", "set/depth", "set/rgb"));
}

TEST_F(Downloaded, AnExportWithinAnotherTakesNothingOfIt) {
  write(in_splits({{"new/data.yaml", "train: ../train/images\nval: ../valid/images\nnc: 2"},
                   {"new/train/images/c.jpg", ""},
                   {"new/train/labels/c.txt", rows_of_b}}));
  const LayoutSets data = read("new");
  EXPECT_THAT(listing(data, Split::training), ElementsAre("c: class 1 40,40,80,60"));
  EXPECT_FALSE(data.sets.validation);
}

TEST_F(Downloaded, EveryLayoutOfVocGivesTheSameBoxes) {
  expect_both_images({{"VOC2007/ImageSets/Main/train.txt", "a\r\n"},
                      {"VOC2007/ImageSets/Main/val.txt", "b"},
                      {"VOC2007/JPEGImages/a.jpg", ""},
                      {"VOC2007/JPEGImages/b.jpeg", ""},
                      {"VOC2007/SegmentationClass/a.png", ""},
                      {"VOC2007/Annotations/a.xml", xml_of_a},
                      {"VOC2007/Annotations/b.xml", xml_of_b}});
  expect_both_images(
      {{"train/a.xml", in_utf16(xml_of_a)}, {"train/a.jpg", ""}, {"test/b.xml", xml_of_b}, {"test/b.jpg", ""}});
}

TEST_F(Downloaded, EveryLayoutOfCocoGivesTheSameBoxes) {
  const Files official = {{"annotations/instances_train2017.json", coco_file("a.jpg", coco_of_a)},
                          {"annotations/instances_val2017.json", coco_file("b.jpg", coco_of_b)},
                          {"annotations/captions_train2017.json", coco_file("a.jpg", "")},
                          {"train2017/a.jpg", ""},
                          {"val2017/b.jpg", ""}};
  expect_both_images(official);
  expect_both_images(official, "annotations/instances_train2017.json");

  const std::string categories =
      R"({"id": 0, "name": "dog", "supercategory": "none"}, {"id": 3, "name": "cat"}, {"id": 7, "name": "dog"})";
  const Files roboflow = {
      {"train/_annotations.coco.json", "\xEF\xBB\xBF" + coco_file("a.jpg", coco_of_a, categories)},
      {"valid/_annotations.coco.json", in_utf16(coco_file("..\\\\upload\\\\b.jpg", coco_of_b, categories))},
      {"train/a.jpg", ""},
      {"valid/b.jpg", ""}};
  expect_both_images(roboflow);
  expect_both_images(roboflow, "train/_annotations.coco.json");
}

TEST_F(Downloaded, SplitsThatNumberTheirImagesAlikeAreNotMixedUp) {
  write({{"annotations/instances_Train.json", coco_file("1.jpg", coco_of_a)},
         {"annotations/instances_Validation.json", coco_file("1.jpg", coco_of_b)},
         {"images/Train/1.jpg", ""},
         {"images/Validation/1.jpg", ""}});
  for (const char* given : {"", "annotations", "annotations/./instances_Train.json"}) {
    const LayoutSets data = read(given);
    EXPECT_TRUE(equivalent(data.sets.training->image_path(0), folder / "set/images/Train/1.jpg"));
    EXPECT_TRUE(equivalent(data.sets.validation->image_path(0), folder / "set/images/Validation/1.jpg"));
  }
}

TEST_F(Downloaded, PolygonsAndPosesBecomeTheirBoxes) {
  const std::string yaml = "train: train\nval: valid\nnames: [cat, dog]\n";
  write(in_splits({{"data.yaml", yaml}}));
  write({{"train/labels/a.txt", "0.0 0.1 0.3 0.2 0.1 0.3 0.5\n1 0.75 0.5 0.5 1\n1 0.75 0.5 0.5 1\n"}});
  EXPECT_THAT(listing(read(), Split::training), ElementsAre(training_image));
  write({{"train/labels/a.txt", "0 0.2 0.3 0.2 0.4 0.9\n"}});
  EXPECT_THAT(refusal(), says("a.txt:1: ", "6 values"));
  write({{"data.yaml", yaml + "kpt_shape: [1, 2]"},
         {"train/labels/a.txt", "0 0.2 0.3 0.2 0.4 0.9 0.9\n1 0.75 0.5 0.5 1 0 0\n"}});
  EXPECT_THAT(listing(read(), Split::training), ElementsAre(training_image));
}

TEST_F(Downloaded, CrowdsAreOnlyScoredAndDifficultObjectsAlsoTrainedOn) {
  write(
      {{"a.jpg", ""},
       {"result.json",
        coco_file(
            "a.jpg",
            coco_of_b +
                std::string(
                    R"(, {"image_id": 9, "category_id": 3, "bbox": [0, 0, 210, 50], "iscrowd": 1, "segmentation": {"counts": [1, 2], "size": [100, 200]}})"))}});
  EXPECT_THAT(listing(read(), Split::training), ElementsAre("a: dog 40,40,80,60 crowd of cat 0,0,210,50"));
  EXPECT_EQ(read().sets.training->targets(0).size(), 1);

  const std::string more = "<difficult>1</difficult><part><name>paw</name><bndbox><xmin>1</xmin></bndbox></part>";
  replace_all({{"a.jpg", ""}, {"a.xml", voc_file(voc_object("cat", {-1, 10, 60, 50}, more))}});
  EXPECT_THAT(listing(read(), Split::training), ElementsAre("a: difficult cat 0,10,60,50"));
  EXPECT_EQ(read().sets.training->targets(0).size(), 1);
}

TEST_F(Downloaded, AMissingLabelFileMeansWhatItsFormatSays) {
  write(in_splits({{"classes.txt", "cat\ndog"}, {"train/images/c.jpg", ""}}));
  EXPECT_THAT(listing(read(), Split::training), ElementsAre(training_image));
  EXPECT_THAT(said, says("1 image has no label file", "c.txt", "--allow-missing-labels"));
  rename(folder / "set/classes.txt", folder / "set/_darknet.labels");
  EXPECT_THAT(refusal(), says("1 image has no label file", "c.txt"));
  write({{"data.yaml", "train: train\nval: valid\nnames: [cat, dog]"}});
  EXPECT_THAT(listing(read(), Split::training), ElementsAre(training_image, "c:"));
}

TEST_F(Downloaded, LabelsWithoutNamesGiveTheCountOfClasses) {
  write(in_splits({}));
  EXPECT_THAT(read().file.names, ElementsAre("class 0", "class 1"));
  wanted.least_classes = 3;
  EXPECT_EQ(read().file.names.size(), 3);
}

TEST_F(Downloaded, AFileOfNamesOrdersVocsClassesIfItHasThemAll) {
  write({{"a.jpg", ""}, {"a.xml", xml_of_a}, {"classes.txt", "dog\nfox\ncat\n"}});
  EXPECT_THAT(read().file.names, ElementsAre("dog", "fox", "cat"));
  EXPECT_THAT(listing(read(), Split::training), ElementsAre(training_image));
  write({{"classes.txt", "dog\nfox\n"}});
  EXPECT_THAT(read().file.names, ElementsAre("cat", "dog"));
}

TEST_F(Downloaded, ScoringNumbersTheClassesAsTheRunDid) {
  write({{"b.jpg", ""}, {"b.xml", xml_of_b}});
  wanted = {.trained_names = {"fox", "cat", "dog"}};
  const LayoutSets data = read();
  EXPECT_EQ(data.file.names, wanted.trained_names);
  EXPECT_THAT(listing(data, Split::validation), ElementsAre(validation_image));
}

TEST_F(Downloaded, FaultsAreNamedWithTheirPlace) {
  struct Case {
    std::string file, text, place, cause;
  };
  const auto object = [](std::string_view more) {
    return coco_file("a.jpg", fmt::format(R"({{"image_id": 9, {}}})", more));
  };
  const std::string splits = "train: train\nval: valid\n";
  const std::string one = R"({"image_id": 9, "category_id": 3, "bbox": [150, 60, 190, 90]})";
  for (const auto& [file, text, place, cause] : std::vector<Case>{
           {"data.yaml", splits + "names: [cat, dog", "data.yaml:", "not valid YAML"},
           {"data.yaml", splits + "names: [cat, dog]\nnc: 3", "data.yaml:4: ", "`nc` is 3"},
           {"data.yaml", splits + "names: {1: cat, 2: dog}", "data.yaml:3: ", "Number them from 0"},
           {"data.yaml", splits + "names: [cat]", "a.txt:2: ", "no class 1"},
           {"data.yaml", splits + "names: [gr\xFCn, dog]", "data.yaml:3: ", "UTF-8"},
           {"data.yaml", "train: train\nval: gone\nnc: 2\ndownload: x", "data.yaml:2: ", "never runs `download`"},
           {"data.yaml", std::string(1 << 12, '['), "data.yaml:", "not valid YAML"},
           {"data.yaml", std::string(5 << 20, '#'), "data.yaml: ", "limit of 4"},
           {"instances.json", coco_file("a.jpg", coco_of_a).substr(0, 90), "instances.json:1: ", "cut short"},
           {"instances.json", "{\n\"images\" 1}", "instances.json:2: ", "not valid JSON"},
           {"instances.json", "[{}]", "instances.json:1: ", "no COCO data set"},
           {"instances.json", "{\"a\":" + std::string(1 << 12, '['), "instances.json:1: ", "nested"},
           {"instances.json", object(R"("category_id": 3)"), "instances.json:1: ", "has no `bbox`"},
           {"instances.json", object(R"("category_id": 4, "bbox": [1, 1, 5, 5])"),
            "instances.json:1: ", "`category_id` 4"},
           {"instances.json", object(R"("category_id": 3, "bbox": [0.1, 0.1, 0.5, 0.5])"),
            "instances.json: ", "fractions"},
           {"instances.json", coco_file("a.jpg", fmt::format("{0},{0}", one)),
            "instances.json: ", "left, top, width and height"},
           {"instances.json", coco_file("gone.jpg", coco_of_a), "instances.json:2: ", "gone.jpg"},
           {"train/images/a.xml", xml_of_a.substr(0, 80), "a.xml:3: ", "cannot read 1 label file"},
           {"train/images/a.xml", voc_file("<object><name>cat</name></object>"), "a.xml:3: ", "has no <bndbox>"}}) {
    replace_all(in_splits({{file, text}}));
    EXPECT_THAT(refusal(), says(place, cause));
  }
  replace_all({{"one/data.yaml", ""}, {"two/data.yaml", ""}});
  EXPECT_THAT(refusal(), says("both", "one/data.yaml", "two/data.yaml"));
  replace_all({{"cat/a.jpg", ""}});
  EXPECT_THAT(refusal(), says("no image in this folder has labels"));
}

TEST_F(Downloaded, LabelsForTheOtherOrientationDoNotFit) {
  write({{"a.jpg", ""}, {"a.xml", xml_of_a}});
  const LayoutSets data = read();
  EXPECT_EQ(data.sets.training->misfit(0, {50, 100}), std::nullopt);
  EXPECT_THAT(data.sets.training->misfit(0, {200, 100}).value_or(""), says("100 x 200", "200 x 100"));
}

TEST(HoldOut, GoesByTheNameOfTheSourceAlone) {
  std::string held;
  int count = 0;
  for (int number = 0; number < 5000; ++number) {
    const bool side = is_held_out(fmt::format("frame_{}.jpg", number));
    count += side ? 1 : 0;
    if (side && number < 30) held += fmt::format("{} ", number);
    for (const char* copy : {"moved/frame_{}.png", "frame_{}_jpg.rf.0a1b.jpg", "frame_{}_PNG_jpg.rf.ffff.jpg",
                             "frame_{}_jpg-rf-0a1b_jpg.rf.2c.jpg"})
      ASSERT_EQ(is_held_out(fmt::format(fmt::runtime(copy), number)), side) << copy << number;
  }
  EXPECT_NEAR(count, 1000, 90);
  EXPECT_EQ(held, "5 9 11 15 17 18 19 22 23 27 28 29 ") << "stored runs rely on the rule";
}

}  // namespace
}  // namespace snugnet::testing
