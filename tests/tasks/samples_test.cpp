#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "base/workers.hpp"
#include "data/data_file.hpp"
#include "data/image_list.hpp"
#include "image/image_files.hpp"
#include "support/files.hpp"
#include "tasks/detection/augmented_samples.hpp"
#include "tasks/detection/jittered_layout.hpp"
#include "tasks/detection/labels.hpp"
#include "tasks/detection/sample_layout.hpp"
#include "tasks/detection/shapes.hpp"

namespace snugnet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

const Warn no_warning = [](const std::string& warning) { ADD_FAILURE() << warning; };

constexpr Augmentation everything = {
    .jitter = 0.3F, .zoom = 1.5F, .hue = 0.1F, .saturation = 1.5F, .exposure = 1.5F, .flip = true, .mosaic = true};

struct Sample {
  Image image;
  std::vector<TargetBox> targets;  // without the places left over

  Sample(const SampleSource& source, int64_t iteration, int64_t index, Shape shape, size_t places = 30)
      : image{shape, std::vector<uint8_t>(shape.channels * shape.height * shape.width)},
        targets(places, TargetBox{.class_id = 99}) {
    source.draw(iteration, index, {shape, image.pixels, targets});
    while (!targets.empty() && targets.back().class_id < 0) targets.pop_back();
  }

  const uint8_t* at(int64_t y, int64_t x) const {
    return &image.pixels[(y * image.shape.width + x) * image.shape.channels];
  }

  Rectangle pixels_of(const Box& box, int64_t margin = 0) const {
    const auto pixel = [](float fraction, int64_t side) { return std::llround(fraction * static_cast<float>(side)); };
    const int64_t top = pixel(box.top(), image.shape.height) - margin;
    const int64_t left = pixel(box.left(), image.shape.width) - margin;
    return {top, left, pixel(box.bottom(), image.shape.height) + margin - top,
            pixel(box.right(), image.shape.width) + margin - left};
  }

  bool operator==(const Sample& other) const {
    const auto same = [](const TargetBox& a, const TargetBox& b) {
      return ::testing::Value(a, FieldsAre(FieldsAre(b.box.x, b.box.y, b.box.width, b.box.height), b.class_id));
    };
    return image.pixels == other.image.pixels && std::ranges::equal(targets, other.targets, same);
  }
};

bool holds(const Rectangle& area, int64_t y, int64_t x) {
  return y >= area.top && y < area.bottom() && x >= area.left && x < area.right();
}

class Augmented : public ::testing::Test {
 protected:
  void add(const Image& image, const std::vector<TargetBox>& targets) {
    images.push_back(folder / (std::to_string(images.size()) + ".png"));
    write_image(images.back(), image);
    write_labels(Path(images.back()).replace_extension(".txt"), targets);
  }

  /// Black, with a block of pure red, green and blue for the classes 0, 1 and 2. Two of them touch the edge.
  void add_blocks(Size size) {
    const int64_t height = size.height / 4;
    const int64_t width = size.width / 4;
    const std::array<Rectangle, 3> blocks = {
        {{0, 0, height, width}, {height + 3, 2 * width, height, width}, {size.height - height, width, height, width}}};
    Image image = {{3, size.height, size.width}, {}};
    for (int64_t i = 0; i < size.height * size.width; ++i) {
      for (const Rectangle& block : blocks)
        image.pixels.push_back(holds(block, i / size.width, i % size.width) ? 200 : 0);
    }
    add(image, {{blocks[0].as_box(size), 0}, {blocks[1].as_box(size), 1}, {blocks[2].as_box(size), 2}});
  }

  DetectionSet set() const {
    write_image_list(folder / "list.txt", images);
    return {folder / "list.txt", {.classes = 3}, no_warning};
  }

  ScratchFolder folder;
  std::vector<Path> images;
};

TEST_F(Augmented, WithEverythingOffTheImageComesThroughUnchanged) {
  const Box box = {0.3123F, 0.7F, 0.11F, 0.6F};
  add(ramps({3, 45, 301}), {{box, 2}});
  const DetectionSet one = set();
  for (const bool letterbox : {false, true}) {
    const AugmentedSamples samples(one, {.letterbox = letterbox}, 1, mebibyte);
    for (const int64_t channels : {1, 3}) {
      const Sample sample(samples, 1, 0, {channels, 45, 301});
      EXPECT_EQ(sample.image.pixels, read_image(images[0], channels).pixels);
      EXPECT_THAT(sample.targets, ElementsAre(FieldsAre(FieldsAre(box.x, box.y, box.width, box.height), 2)));
    }
  }
}

TEST_F(Augmented, PixelCentresLieAtHalvesAndOutsideIsTheMeanColour) {
  add({{1, 1, 2}, {0, 200}}, {{{0.5F, 0.5F, 1, 1}, 0}});
  const DetectionSet one = set();
  EXPECT_THAT(Sample(AugmentedSamples(one, {}, 1, 0), 1, 0, {1, 1, 4}).image.pixels, ElementsAre(0, 50, 150, 200));
  EXPECT_THAT(Sample(AugmentedSamples(one, {.letterbox = true}, 1, 0), 1, 0, {1, 3, 2}).image.pixels,
              ElementsAre(100, 100, 0, 200, 100, 100));
}

/// The first pixel that is of a class's colour outside its boxes, or of another colour inside one.
std::string first_mislabelled_pixel(const Sample& sample) {
  constexpr int64_t blur = 2;
  for (int64_t y = 0; y < sample.image.shape.height; ++y) {
    for (int64_t x = 0; x < sample.image.shape.width; ++x) {
      const uint8_t* pixel = sample.at(y, x);
      const uint8_t* brightest = std::max_element(pixel, pixel + 3);
      const int64_t seen = *brightest > 100 ? brightest - pixel : -1;
      bool explained = seen < 0;
      for (const TargetBox& target : sample.targets) {
        explained |= target.class_id == seen && holds(sample.pixels_of(target.box, blur), y, x);
      }
      const auto contradicts = [&](const TargetBox& target) {
        return target.class_id != seen && holds(sample.pixels_of(target.box, -blur), y, x);
      };
      // A sliver under one pixel has no box, so only a pixel with its like on both sides needs one.
      const auto alike = [&](int64_t dy, int64_t dx) {
        return holds({0, 0, sample.image.shape.height, sample.image.shape.width}, y + dy, x + dx) &&
               std::equal(pixel, pixel + 3, sample.at(y + dy, x + dx));
      };
      if ((!explained && alike(0, 1) && alike(1, 0)) || std::ranges::any_of(sample.targets, contradicts)) {
        return "row " + std::to_string(y) + ", column " + std::to_string(x);
      }
    }
  }
  return "";
}

TEST_F(Augmented, BoxesCoverTheirObjectsAndNothingElse) {
  for (const Size size : {Size{96, 128}, Size{150, 70}, Size{60, 240}}) add_blocks(size);
  const DetectionSet blocks = set();
  const std::vector<Augmentation> augmentations = {{.jitter = 0.3F}, {.zoom = 1.5F},   {.zoom = 0.5F},
                                                   {.flip = true},   {.mosaic = true}, everything};
  for (size_t i = 0; i < augmentations.size(); ++i) {
    for (const bool letterbox : {false, true}) {
      const AugmentedSamples samples(blocks, {.letterbox = letterbox, .augmentation = augmentations[i]}, 1, mebibyte);
      size_t boxes = 0;
      for (int64_t index = 0; index < 40; ++index) {
        const Sample sample(samples, 1, index, {3, 64, 80});
        ASSERT_EQ(first_mislabelled_pixel(sample), "") << "case " << i << ", letterbox " << letterbox << ", " << index;
        boxes += sample.targets.size();
      }
      EXPECT_GT(boxes, 80);
    }
  }
}

TEST_F(Augmented, SamplesDependOnTheirKeyAloneNotOnThreadOrCache) {
  for (const Size size : {Size{96, 128}, Size{150, 70}, Size{60, 240}}) add_blocks(size);
  const DetectionSet blocks = set();
  const Recipe recipe = {.augmentation = everything};
  const Shape shape = {3, 32, 48};
  const AugmentedSamples uncached(blocks, recipe, 7, 0);
  const AugmentedSamples partly_cached(blocks, recipe, 7, 80 * kibibyte);
  std::vector<std::optional<Sample>> threaded(32);
  Workers(4).for_each(32, [&](int64_t i) { threaded[31 - i].emplace(partly_cached, 5, 31 - i, shape); }).get();
  for (int64_t i = 0; i < 32; ++i) EXPECT_TRUE(threaded[i] == Sample(uncached, 5, i, shape)) << i;
  EXPECT_FALSE(threaded[0] == threaded[1]);
  EXPECT_FALSE(threaded[0] == Sample(uncached, 6, 0, shape));
  EXPECT_FALSE(threaded[0] == Sample(AugmentedSamples(blocks, recipe, 8, 0), 5, 0, shape));
}

TEST_F(Augmented, TheCacheKeepsWhatFitsAndNoMore) {
  add_blocks({100, 100});
  add_blocks({100, 100});
  const DetectionSet blocks = set();
  ImageCache cache(blocks, 50'000);
  const auto kept = cache.get(0, 3);
  const auto passed_on = cache.get(1, 3);
  EXPECT_EQ(cache.get(0, 3), kept);
  EXPECT_NE(cache.get(1, 3), passed_on);
}

TEST_F(Augmented, BoxesUnderAPixelGoAndTheRestTakeTurnsInAShortSlot) {
  add(ramps({3, 8, 8}), {{{0.5F, 0.5F, 0.01F, 0.5F}, 0}, {{0.5F, 0.5F, 0.5F, 0.5F}, 1}, {{0.5F, 0.5F, 1, 1}, 2}});
  const DetectionSet one = set();
  const AugmentedSamples samples(one, {}, 1, mebibyte);
  std::set<int32_t> classes;
  for (int64_t index = 0; index < 20; ++index)
    classes.insert(Sample(samples, 1, index, {3, 32, 32}, 1).targets.at(0).class_id);
  EXPECT_THAT(classes, ElementsAre(1, 2));
}

std::vector<Tile> tiles_of(const Recipe& recipe, uint64_t key, Size image, Size sample) {
  Random random(1, Draw::sample, key);
  return draw_tiles(random, recipe, std::vector(draw_images(random, recipe.augmentation, 1).size(), image), sample);
}

TEST(SampleLayout, HasDarknetsRanges) {
  std::set<int64_t> jittered;
  std::set<int64_t> zoomed;
  std::set<int64_t> cuts;
  std::set<float> exposures;
  int mosaics = 0;
  int mirrored = 0;
  for (int key = 0; key < 4000; ++key) {
    jittered.insert(tiles_of({.augmentation = {.jitter = 0.25F}}, key, {40, 80}, {50, 50})[0].crop.left);
    zoomed.insert(tiles_of({.augmentation = {.zoom = 2}}, key, {40, 80}, {50, 50})[0].crop.top);
    const std::vector<Tile> tiles = tiles_of({.augmentation = everything}, key, {40, 80}, {50, 50});
    if (tiles.size() == 4) cuts.insert(tiles[0].area.width);
    exposures.insert(tiles[0].colour.exposure);
    mosaics += tiles.size() == 4 ? 1 : 0;
    mirrored += tiles[0].mirrored ? 1 : 0;
  }
  const auto ends = [](const auto& values) { return std::array{*values.begin(), *values.rbegin()}; };
  EXPECT_THAT(ends(jittered), ElementsAre(-19, 19));  // rounded toward zero
  EXPECT_THAT(ends(zoomed), ElementsAre(-19, 9));
  EXPECT_THAT(ends(cuts), ElementsAre(10, 40));
  EXPECT_THAT(ends(exposures), ElementsAre(::testing::FloatNear(1 / 1.5F, 0.01F), ::testing::FloatNear(1.5F, 0.01F)));
  EXPECT_NEAR(mosaics, 2000, 120);
  EXPECT_NEAR(mirrored, 2000, 120);
}

TEST(SampleLayout, TilesCoverTheSampleWhateverTheSettings) {
  EXPECT_TRUE(rc::check([] {
    const auto side = [] { return *rc::gen::inRange<int64_t>(1, 300); };
    const Size image = {side(), side()};
    const Size sample = {side(), side()};
    const Recipe recipe = {.letterbox = *rc::gen::arbitrary<bool>(),
                           .augmentation = {.jitter = *rc::gen::element(0.F, 0.3F, 0.9F, 1e30F),
                                            .zoom = *rc::gen::element(1.F, 0.1F, 5.F, 1e30F),
                                            .flip = true,
                                            .mosaic = true}};
    int64_t covered = 0;
    for (const Tile& tile : tiles_of(recipe, *rc::gen::arbitrary<uint64_t>(), image, sample)) {
      RC_ASSERT(tile.crop.height > 0 && tile.crop.width > 0);
      RC_ASSERT(tile.frame.top <= tile.area.top && tile.area.bottom() <= tile.frame.bottom());
      RC_ASSERT(tile.frame.left <= tile.area.left && tile.area.right() <= tile.frame.right());
      covered += tile.area.height * tile.area.width;
    }
    RC_ASSERT(covered == sample.height * sample.width);
  }));
}

/// The share of the pixels inside the boxes, but for their blurred edges, that have the colour of their class.
double share_of_own_colour(const Sample& sample) {
  double inside = 0;
  double own = 0;
  for (const TargetBox& target : sample.targets) {
    const Rectangle box = sample.pixels_of(target.box, -2);
    for (int64_t y = box.top; y < box.bottom(); ++y) {
      for (int64_t x = box.left; x < box.right(); ++x, ++inside) own += sample.at(y, x)[target.class_id] == 200 ? 1 : 0;
    }
  }
  return inside > 0 ? own / inside : 1;
}

/// The share of the pixels in a class's colour that lie in a box of that class.
double share_in_boxes(const Sample& sample) {
  double coloured = 0;
  double boxed = 0;
  for (int64_t i = 0; i < std::ssize(sample.image.pixels); ++i) {
    if (sample.image.pixels[i] != 200) continue;
    const auto covers = [&, width = sample.image.shape.width](const TargetBox& target) {
      return target.class_id == i % 3 && holds(sample.pixels_of(target.box, 1), i / 3 / width, i / 3 % width);
    };
    ++coloured;
    boxed += std::ranges::any_of(sample.targets, covers) ? 1 : 0;
  }
  return coloured > 0 ? boxed / coloured : 1;
}

TEST_F(Augmented, JitteredBoxesFollowThePixelsUnderFlipsZoomAndMosaic) {
  for (const Size size : {Size{96, 128}, Size{150, 70}, Size{200, 320}}) add_blocks(size);
  const DetectionSet blocks = set();
  std::vector<double> shares;
  EXPECT_TRUE(rc::check([&](uint64_t seed, bool flips, bool flips_vertically, bool mosaic) {
    const ScaleJitter jitter = {*rc::gen::element(1.F, 1.5F, 2.F), *rc::gen::element(1.F, 1.3F), flips_vertically,
                                mosaic ? 1 : 0};
    const AugmentedSamples samples(blocks, {.augmentation = {.flip = flips}, .scale_jitter = jitter}, seed, 0);
    const Sample sample(samples, 1, 0, {3, 64, 96});
    RC_ASSERT(share_of_own_colour(sample) == 1);
    shares.push_back(share_in_boxes(sample));
    if (!mosaic && jitter.zoom == 1 && jitter.aspect == 1) RC_ASSERT(sample.targets.size() == 3 && shares.back() == 1);
  }));
  // Only slivers go without a box.
  EXPECT_GT(std::reduce(shares.begin(), shares.end()) / static_cast<double>(shares.size()), 0.9);
}

TEST_F(Augmented, TheMosaicEndsAndThenEachEpochShowsEveryImageOnce) {
  for (int32_t class_id = 0; class_id < 3; ++class_id) add(ramps({3, 32, 32}), {{{0.5F, 0.5F, 1, 1}, class_id}});
  const DetectionSet whole = set();
  const AugmentedSamples samples(whole, {.mini_batch = 3, .scale_jitter = ScaleJitter{.mosaic_until = 5}}, 1, mebibyte);
  for (int64_t iteration = 1; iteration < 10; ++iteration) {
    std::multiset<int32_t> classes;
    for (int64_t index = 0; index < 3; ++index) {
      for (const TargetBox& target : Sample(samples, iteration, index, {3, 32, 32}).targets) {
        classes.insert(target.class_id);
        EXPECT_EQ(target.box.area() < 1, iteration <= 5) << "a mosaic cuts each image; iteration " << iteration;
      }
    }
    ASSERT_FALSE(classes.empty());
    if (iteration > 5) {
      EXPECT_THAT(classes, ElementsAre(0, 1, 2)) << iteration;
    }
  }
}

TEST_F(Augmented, MixupBlendsTwoMosaicsAndKeepsTheBoxesOfBothUntilTheMosaicEnds) {
  add_blocks({96, 128});
  const DetectionSet blocks = set();
  const AugmentedSamples plain(blocks, {.scale_jitter = ScaleJitter{.mosaic_until = 1}}, 1, mebibyte);
  const AugmentedSamples mixed(blocks, {.scale_jitter = ScaleJitter{.mosaic_until = 1, .mixup = 1}}, 1, mebibyte);
  const Shape shape = {3, 96, 128};
  const Sample alone(plain, 1, 0, shape);
  const Sample blend(mixed, 1, 0, shape);
  EXPECT_GT(blend.targets.size(), alone.targets.size());
  EXPECT_NE(blend.image.pixels, alone.image.pixels);
  for (size_t i = 0; i < alone.image.pixels.size(); ++i) ASSERT_GE(2 * blend.image.pixels[i], alone.image.pixels[i]);
  EXPECT_TRUE(Sample(mixed, 2, 0, shape) == Sample(plain, 2, 0, shape));
}

TEST_F(Augmented, AShrunkImageGivesTheSameSampleWhetherItIsKeptOrNot) {
  add(ramps({3, 300, 400}), {{{0.4F, 0.5F, 0.3F, 0.6F}, 1}});
  const DetectionSet photo = set();
  const Recipe recipe = {.augmentation = everything, .scale_jitter = ScaleJitter{1.5F, 1.2F, true, 2, 0.5F}};
  const Bytes room = 50 * kibibyte;  // which the image fits only when it is shrunk
  const AugmentedSamples uncached(photo, recipe, 7, 0);
  const AugmentedSamples cached(photo, recipe, 7, room);
  for (int64_t iteration = 1; iteration < 4; ++iteration)
    EXPECT_TRUE(Sample(cached, iteration, 0, {3, 32, 64}) == Sample(uncached, iteration, 0, {3, 32, 64})) << iteration;

  ImageCache cache(photo, room);
  const auto tenth = [](Size) { return 0.1; };
  const auto kept = cache.get(0, 3, tenth);
  EXPECT_EQ(kept->image.shape, (Shape{3, 30, 40}));
  EXPECT_EQ(cache.get(0, 3, tenth), kept);
}

TEST(JitteredLayout, TilesCoverTheSampleAndFlipOnlyIfAsked) {
  std::set<std::pair<bool, bool>> flips_seen;
  EXPECT_TRUE(rc::check([&](uint64_t seed, bool flips, bool flips_vertically) {
    const auto size = [](int64_t least) {
      return Size{*rc::gen::inRange<int64_t>(least, 900), *rc::gen::inRange<int64_t>(least, 900)};
    };
    const Size sample = size(32);
    const std::vector images(*rc::gen::element<size_t>(1, mosaic_tiles), size(1));
    const ScaleJitter jitter = {*rc::gen::element(1.F, 10.F), *rc::gen::element(1.F, 10.F), flips_vertically};
    Random random(seed, Draw::sample);
    int64_t covered = 0;
    for (const Tile& tile : draw_jittered_tiles(random, {.flip = flips}, jitter, images, sample)) {
      RC_ASSERT(tile.crop.height > 0 && tile.crop.width > 0 && tile.area.height > 0 && tile.area.width > 0);
      RC_ASSERT(tile.area.bottom() <= sample.height && tile.area.right() <= sample.width);
      RC_ASSERT((flips || !tile.mirrored) && (flips_vertically || !tile.upside_down));
      flips_seen.emplace(tile.mirrored, tile.upside_down);
      covered += tile.area.height * tile.area.width;
    }
    RC_ASSERT(covered == sample.height * sample.width);
  }));
  EXPECT_EQ(flips_seen.size(), 4);
}

TEST(GeneratedShapes, EachFillsItsBoxAsItsClassSaysAndStandsOut) {
  const GeneratedShapes shapes(5, 1, 1, 1);
  const std::array<double, 3> share_of_box = {std::numbers::pi / 4, 1, 0.5};
  for (int64_t index = 0; index < 30; ++index) {
    const Sample sample(shapes, 1, index, {index % 2 == 0 ? 1 : 3, 200, 240});
    const TargetBox target = sample.targets.at(0);
    const Rectangle box = sample.pixels_of(target.box);
    EXPECT_THAT(box.width, ::testing::AllOf(::testing::Ge(24), ::testing::Le(80)));
    const uint8_t* colour = sample.at(box.top + box.height / 2, box.left + box.width / 2);
    const auto is_object = [&](int64_t y, int64_t x) {
      return std::ranges::equal(std::span(colour, sample.image.shape.channels),
                                std::span(sample.at(y, x), sample.image.shape.channels));
    };
    double filled = 0;
    for (int64_t y = 0; y < 200; ++y) {
      for (int64_t x = 0; x < 240; ++x) {
        if (!is_object(y, x)) continue;
        ASSERT_TRUE(holds(box, y, x));
        filled += 1 / static_cast<double>(box.height * box.width);
      }
    }
    EXPECT_NEAR(filled, share_of_box[target.class_id % 3], 0.05);
  }
}

TEST(GeneratedShapes, GiveTheDrawnCountAsFarAsTheSlotHoldsIt) {
  const GeneratedShapes crowd(80, 20, 20, 1);
  EXPECT_EQ(Sample(crowd, 1, 0, {3, 64, 64}).targets.size(), 20);
  EXPECT_EQ(Sample(crowd, 1, 0, {3, 1, 2}, 6).targets.size(), 6);
  EXPECT_TRUE(Sample(crowd, 1, 0, {3, 64, 64}) == Sample(crowd, 1, 0, {3, 64, 64}));
  std::set<size_t> counts;
  for (int64_t index = 0; index < 60; ++index) {
    const std::vector<TargetBox> targets = Sample(GeneratedShapes(3, 1, 4, 1), 1, index, {1, 64, 64}).targets;
    counts.insert(targets.size());
    for (size_t i = 1; i < targets.size(); ++i) EXPECT_LT(iou(targets[0].box, targets[i].box), 0.15F);
  }
  EXPECT_THAT(counts, ElementsAre(1, 2, 3, 4));
}

TEST(GeneratedShapes, MakeADataSetThatLoads) {
  const ScratchFolder folder;
  const DataFile data = read_data_file(write_shapes_data_set(folder / "my set", {32, 48}, 5, 2), 3, no_warning);
  EXPECT_THAT(data.names, ElementsAre("circle", "square", "triangle"));
  EXPECT_EQ(data.backup, folder / "my set/backup");
  const DetectionSet train(data.train.value_or(""), {.classes = 3}, no_warning);
  const DetectionSet valid(data.valid.value_or(""), {.classes = 3}, no_warning);
  EXPECT_EQ(train.size(), 5);
  EXPECT_EQ(valid.image_path(valid.size() - 1), folder / "my set/images/valid-1.png");
  EXPECT_EQ(read_image(train.image_path(0), 3).shape, (Shape{3, 32, 48}));
  EXPECT_NE(read_image(train.image_path(0), 3).pixels, read_image(valid.image_path(0), 3).pixels);
}

}  // namespace
}  // namespace snugnet::testing
