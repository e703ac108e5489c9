#include <gmock/gmock.h>
#include <zlib.h>

#include <numeric>
#include <set>

#include "data/epoch_order.hpp"
#include "image/fit_image.hpp"
#include "support/files.hpp"
#include "support/packed_files.hpp"
#include "tasks/classification/class_folders.hpp"
#include "tasks/classification/class_samples.hpp"
#include "tasks/classification/packed_sets.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using namespace std::string_literals;

std::vector<int32_t> classes_of(const ClassSet& set) {
  std::vector<int32_t> classes;
  while (std::ssize(classes) < set.images().size()) classes.push_back(set.class_of(std::ssize(classes)));
  return classes;
}

class ClassFiles : public ::testing::Test {
 protected:
  ClassSets packed(int64_t channels = 1, int64_t classes = 10) const {
    return read_packed_sets(folder.path(), channels, classes, [&](const std::string& text) { warning = text; }).value();
  }

  mutable std::string warning;

  std::string packed_refusal(int64_t classes = 10) const {
    return message_of([&] { packed(1, classes); });
  }

  void write_zipped(const Path& name, const std::string& bytes) const {
    gzFile file = gzopen(folder.write(name, "").c_str(), "wb");
    gzwrite(file, bytes.data(), bytes.size());
    gzclose(file);
  }

  void write_picture(const Path& name) const { write_image(folder.write(name, ""), {{1, 1, 1}, {7}}); }

  ScratchFolder folder;
  const std::string digits = idx_file({2, 2, 3}, "abcdefghijkl");
  const std::string labels = idx_file({2}, "\7\2");
};

TEST_F(ClassFiles, IdxFilesAreReadZippedOrNotAndInEitherSpelling) {
  write_zipped("MNIST/raw/train-images-idx3-ubyte.gz", digits);
  folder.write("MNIST/raw/train-labels.idx1-ubyte", labels);
  folder.write("t10k-images.idx3-ubyte", digits);
  write_zipped("t10k-labels-idx1-ubyte", labels);  // as browsers leave it
  const ClassSets sets = packed();
  for (const ClassSet* set : {sets.training.get(), sets.test.get()}) {
    EXPECT_THAT(classes_of(*set), ElementsAre(7, 2));
    EXPECT_EQ(set->images().read(1, 1).shape, (Shape{1, 2, 3}));
    EXPECT_THAT(set->images().read(1, 1).pixels, ElementsAre('g', 'h', 'i', 'j', 'k', 'l'));
  }
  EXPECT_EQ(sets.test->images().read(0, 3).pixels[5], 'b');
}

TEST_F(ClassFiles, FaultyIdxFilesAreRefusedByName) {
  EXPECT_FALSE(read_packed_sets(folder.path(), 1, 10, {}));
  const Path images = "train-images-idx3-ubyte";
  folder.write(images, digits);
  EXPECT_THAT(packed_refusal(), HasSubstr("train-labels-idx1-ubyte is missing"));
  folder.write("train-labels-idx1-ubyte", labels);
  EXPECT_THAT(packed_refusal(5), HasSubstr("image 0 is of class 7, but the model has only 5"));
  for (const auto& [bytes, cause] : {std::pair("<html>"s, "not an IDX file of images"),
                                     {digits.substr(0, 25), "ends inside a record"},
                                     {digits.substr(0, 22), "ends sooner than its header says"},
                                     {digits + "x", "longer than its header says"},
                                     {idx_file({3, 2, 2}, "abcdefghijkl"), "it has 2 labels, but"},
                                     {idx_file({2, UINT32_MAX, UINT32_MAX}, ""), "it claims 2 images"}}) {
    folder.write(images, bytes);
    EXPECT_THAT(packed_refusal(), AllOf(HasSubstr(images.string()), HasSubstr(cause)));
  }
  write_zipped(images, digits);
  resize_file(folder / images, file_size(folder / images) - 3);
  EXPECT_THAT(packed_refusal(), HasSubstr("Download it again"));
}

TEST_F(ClassFiles, TwoDataSetsInOneFolderAreNotGuessedBetween) {
  for (const char* name : {"digits/train-images-idx3-ubyte", "fashion/train-images-idx3-ubyte"})
    folder.write(name, digits);
  EXPECT_THAT(packed_refusal(), HasSubstr("could be meant"));
}

TEST_F(ClassFiles, CifarsPlanesBecomePixels) {
  const std::string planes = std::string(1024, 'r') + std::string(1024, 'g') + std::string(1024, 'b');
  folder.write("cifar-10-batches-bin/data_batch_1.bin", "\3" + planes + "\4" + planes);
  folder.write("cifar-10-batches-bin/data_batch_2.bin", "\5" + planes);
  folder.write("cifar-10-batches-bin/batches.meta.txt", "plane\ncar\n\n");
  folder.write("cifar-100-binary/test.bin", "\1\x63" + planes);
  const ClassSets ten = packed(3, 10);
  EXPECT_THAT(classes_of(*ten.training), ElementsAre(3, 4, 5));
  EXPECT_THAT(warning, HasSubstr("data_batch_3.bin is missing, so the set ends"));
  EXPECT_THAT(ten.names, ElementsAre("plane", "car"));
  const Image image = ten.training->images().read(2, 3);
  EXPECT_EQ(std::string(image.pixels.end() - 4, image.pixels.end()), "brgb");
  EXPECT_THAT(classes_of(*packed(3, 100).test), ElementsAre(99));
  folder.write("cifar-10-batches-bin/data_batch_4.bin", "\5" + planes);
  EXPECT_THAT(packed_refusal(), HasSubstr("data_batch_3.bin is missing"));
}

TEST_F(ClassFiles, APathsLabelGivesItsClass) {
  const std::vector<std::string> names = {"cat", "bobcat", "dog"};
  std::string list;
  for (const char* name : {"a_dog.png", "x/bobcat_1.png", "cat/with_dog.png", "cats_and_dogs/dog.7.png"}) {
    write_picture(name);
    list += name + "\n"s;
  }
  const auto read = [&] { return read_class_list(folder.write("list.txt", list), "", names, Warn()); };
  EXPECT_THAT(classes_of(*read()), ElementsAre(2, 1, 0, 2));
  for (const char* name : {"bird.png", "cat_dog.png"}) {
    write_picture(name);
    list += name + "\n"s;
  }
  EXPECT_THAT(message_of(read),
              AllOf(HasSubstr("list.txt:5: 'bird.png' holds no label"), HasSubstr(":6: 'cat_dog.png' holds both")));
}

TEST_F(ClassFiles, FoldersCountInTheOrderOfTheirNames) {
  for (const char* name : {"train/b/1.png", "train/a/2.png", "train/b/3.png", "test/b/4.png"}) write_picture(name);
  folder.write("train/a/.DS_Store", "");
  const ClassSets sets = read_class_folders(folder.path(), Warn()).value();
  EXPECT_THAT(sets.names, ElementsAre("a", "b"));
  EXPECT_THAT(classes_of(*sets.training), ElementsAre(0, 1, 1));
  EXPECT_THAT(classes_of(*sets.test), ElementsAre(1));
}

TEST(EpochOrder, TakesEachImageOnceInEachEpochAndInAnotherOrder) {
  for (const int64_t images : {1, 2, 7, 64, 1000}) {
    std::set<std::vector<int64_t>> orders;
    for (int64_t epoch = 0; epoch < 3; ++epoch) {
      std::vector<int64_t> order;
      for (int64_t at = 0; at < images; ++at) order.push_back(image_in_epochs(epoch * images + at, images, 5));
      orders.insert(order);
      std::ranges::sort(order);
      for (int64_t at = 0; at < images; ++at) ASSERT_EQ(order[at], at);
    }
    EXPECT_GE(orders.size(), images > 7 ? 3 : 1);
  }
}

/// Image n is of class n.
class GivenImages final : public ImageSet {
 public:
  explicit GivenImages(std::vector<Image> images) : images_(std::move(images)) {}
  int64_t size() const override { return std::ssize(images_); }
  Image read(int64_t index, int64_t /*channels*/) const override { return images_[index]; }

 private:
  std::vector<Image> images_;
};

Image numbered(int64_t height, int64_t width) {
  Image image = {{1, height, width}, std::vector<uint8_t>(height * width)};
  std::iota(image.pixels.begin(), image.pixels.end(), 0);
  return image;
}

struct ClassSample {
  std::vector<uint8_t> pixels;
  std::vector<float> outputs;
};

std::vector<ClassSample> samples_of(const std::vector<Image>& images, const Recipe& recipe, int64_t side, int count) {
  ClassSet set(std::make_unique<GivenImages>(images));
  for (int32_t index = 0; index < std::ssize(images); ++index) set.add_class(index);
  const ClassSamples source(set, recipe, 1, 0);
  std::vector<ClassSample> samples(count, {std::vector<uint8_t>(side * side), std::vector<float>(images.size())});
  for (int index = 0; index < count; ++index)
    source.draw(index + 1, 0, {{1, side, side}, samples[index].pixels, {}, samples[index].outputs});
  return samples;
}

TEST(ClassSamples, AtTheirOwnScaleAreSharpCutsFromAnywhere) {
  const Recipe recipe = {.augmentation = {.flip = true}, .framing = {.least_side = 5, .most_side = 5}};
  std::set<std::pair<int, int>> first_two;
  for (const ClassSample& sample : samples_of({numbered(5, 5)}, recipe, 3, 300)) {
    const int step = sample.pixels[1] - sample.pixels[0];
    ASSERT_EQ(std::abs(step), 1);
    ASSERT_EQ(sample.pixels[8], sample.pixels[0] + 10 + 2 * step);
    first_two.emplace(sample.pixels[0], step);
  }
  EXPECT_EQ(first_two.size(), 3 * 3 * 2);
}

TEST(ClassSamples, MixedOnesShareTheirClassesAsTheirPixels) {
  const std::vector<Image> images = {{{1, 20, 20}, std::vector<uint8_t>(400, 0)},
                                     {{1, 20, 20}, std::vector<uint8_t>(400, 200)}};
  for (const int kind : {0, 1, 2}) {
    const Recipe recipe = {.augmentation = {.mosaic = kind == 2},
                           .framing = {.least_side = 20, .most_side = 20, .mixup = kind == 0, .cutmix = kind == 1}};
    int mixed = 0;
    for (const auto& [pixels, outputs] : samples_of(images, recipe, 20, 100)) {
      EXPECT_NEAR(outputs[1], std::accumulate(pixels.begin(), pixels.end(), 0.0) / 400 / 200, 1e-5);
      EXPECT_NEAR(outputs[0] + outputs[1], 1, 1e-5);
      mixed += outputs[0] > 0.01 && outputs[1] > 0.01 ? 1 : 0;
    }
    EXPECT_THAT(mixed, AllOf(::testing::Gt(12), ::testing::Lt(60))) << kind;
  }
}

TEST(Warp, TurnsAboutTheCentreAndLeavesTheOutsideBlack) {
  std::vector<uint8_t> pixels(9);
  warp(numbered(3, 3), {{3, 3}, {1.5F, 1.5F}, {1, 1}, 90}, {}, {}, pixels);
  EXPECT_THAT(pixels, ElementsAre(2, 5, 8, 1, 4, 7, 0, 3, 6));
  warp(numbered(3, 3), {{3, 3}, {1.5F, 1.5F}, {1, 1}}, {std::vector<float>(9, 1), std::vector<float>(9, 0)}, {},
       pixels);
  EXPECT_THAT(pixels, ElementsAre(1, 2, 0, 4, 5, 0, 7, 8, 0));
}

TEST(Warp, AnUprightViewIsAsItWouldBeWithoutTheShortCut) {
  const Image image = numbered(9, 7);
  const Displacement none = {std::vector<float>(120), std::vector<float>(120)};
  for (const Point step : {Point{0.37F, 0.81F}, Point{-1.3F, 1.1F}}) {
    const Viewpoint viewpoint({10, 12}, {3.2F, 4.9F}, step);
    std::vector<uint8_t> quick(120);
    std::vector<uint8_t> plain(120);
    warp(image, viewpoint, {}, {}, quick);
    warp(image, viewpoint, none, {}, plain);
    for (size_t index = 0; index < quick.size(); ++index) EXPECT_NEAR(quick[index], plain[index], 1) << index;
  }
}

TEST(Warp, ElasticFieldsAreSmoothAndAsStrongAsCudaCnns) {
  Random random(1, Draw::sample);
  const std::vector<float> field = elastic_displacement(random, {200, 200}, 3.4F).across;
  double squares = 0;
  double steps = 0;
  for (size_t index = 1; index < field.size(); ++index) {
    squares += square(field[index]);
    steps += square(field[index] - field[index - 1]);
  }
  // Noise of deviation 1 / sqrt(3), through a filter of gain 4 and sigma 4.
  EXPECT_NEAR(std::sqrt(squares / 40000), 3.4 * 4 / std::sqrt(3) / (2 * 4 * std::sqrt(M_PI)), 0.05);
  EXPECT_LT(steps, squares / 10);
}

TEST(Warp, BlurKeepsAFlatImageAndSpreadsADot) {
  std::vector<uint8_t> flat(75, 90);
  blur({3, 5, 5}, flat, 15);
  EXPECT_EQ(flat, std::vector<uint8_t>(75, 90));
  std::vector<uint8_t> dot = {0, 0, 255, 0, 0};
  blur({1, 1, 5}, dot, 3);
  EXPECT_THAT(dot, ElementsAre(0, 61, 133, 61, 0));
}

TEST(Voting, LooksAsCudaCnnDoesAndFirstAtTheMiddle) {
  EXPECT_EQ(voting_glances({.framing = {.angle = 12, .stretch = 0.12F}}).size(), 27);
  const std::vector<Glance> glances = voting_glances({.augmentation = {.flip = true}, .framing = {.margin = 2}});
  ASSERT_EQ(glances.size(), 10);
  std::vector<uint8_t> middle(4);
  std::vector<uint8_t> pixels(4);
  fill_with_image(numbered(4, 4), {2, 2}, 2, middle);
  warp(numbered(4, 4), glances.front().at({4, 4}, {2, 2}, 2), {}, {}, pixels);
  EXPECT_THAT(middle, AllOf(ElementsAre(5, 6, 9, 10), pixels));
  warp(numbered(4, 4), glances.back().at({4, 4}, {2, 2}, 2), {}, {}, pixels);
  EXPECT_THAT(pixels, ElementsAre(11, 10, 15, 14));
}

}  // namespace
}  // namespace snugnet::testing
