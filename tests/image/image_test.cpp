#include <gmock/gmock.h>
#include <zlib.h>

#include <array>
#include <cmath>

#include "image/codecs/orientation.hpp"
#include "image/fit_image.hpp"
#include "image/image.hpp"
#include "image/image_files.hpp"
#include "maths/colour.hpp"
#include "maths/random.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using namespace std::string_literals;
using Pixels = std::vector<uint8_t>;

int largest_difference(const Image& a, const Image& b) {
  if (a.shape != b.shape) return 256;
  int largest = 0;
  for (size_t i = 0; i < a.pixels.size(); ++i) largest = std::max(largest, std::abs(a.pixels[i] - b.pixels[i]));
  return largest;
}

class ImageFiles : public ::testing::Test {
 protected:
  /// The name never tells the truth.
  Image decode(std::string_view bytes, int64_t channels = 3) const {
    return read_image(folder.write("image.jpg", bytes), channels);
  }
  std::string refusal(std::string_view bytes) const {
    return message_of([&] { decode(bytes); });
  }
  std::string written(const Path& name, const Image& image) const {
    write_image(folder / name, image);
    return read_file(folder / name, "image");
  }
  std::string tiff_file(const Image& image, int orientation = 1) const {
    write_tiff(folder / "made.tif", image, orientation);
    return read_file(folder / "made.tif", "image");
  }
  std::vector<std::string> one_of_each_format() const {
    return {jpeg_file(rgb), jpeg_file(rgb, true), written("a.png", rgb),
            tiff_file(rgb), bmp_file(rgb, false), ppm_file(rgb)};
  }

  ScratchFolder folder;
  Image rgb = ramps({3, 30, 41});
  Image grey = ramps({1, 30, 41});
};

TEST_F(ImageFiles, LosslessFormatsGiveEveryByte) {
  for (const std::string& file :
       {written("a.PNG", rgb), tiff_file(rgb), bmp_file(rgb, false), bmp_file(rgb, true), ppm_file(rgb)}) {
    EXPECT_EQ(largest_difference(decode(file), rgb), 0) << file.substr(0, 4);
  }
  EXPECT_EQ(largest_difference(decode(written("a.png", grey), 1), grey), 0);
  EXPECT_EQ(largest_difference(decode(tiff_file(grey), 1), grey), 0);
}

TEST_F(ImageFiles, JpegOfEveryKind) {
  EXPECT_LE(largest_difference(decode(written("a.jpeg", rgb)), rgb), 4);
  EXPECT_LE(largest_difference(decode(written("a.jpg", grey), 1), grey), 2);
  EXPECT_EQ(largest_difference(decode(jpeg_file(rgb, true)), decode(jpeg_file(rgb))), 0);
  EXPECT_LE(largest_difference(decode(jpeg_file(rgb), 1), decode(ppm_file(rgb), 1)), 1);
  EXPECT_THAT(decode(jpeg_file({{1, 1, 1}, {77}})).pixels, ElementsAre(77, 77, 77));
  EXPECT_THAT(decode(jpeg_file({{4, 1, 1}, {255, 100, 0, 204}})).pixels, ElementsAre(204, 80, 0));
}

TEST_F(ImageFiles, PngGivesValuesAsStored) {
  EXPECT_THAT(decode(png_file(1, 16, PNG_COLOR_TYPE_RGB, {1, 255, 2, 0, 3, 128})).pixels, ElementsAre(1, 2, 3));
  EXPECT_THAT(decode(png_file(1, 8, PNG_COLOR_TYPE_RGBA, {10, 20, 30, 0})).pixels, ElementsAre(10, 20, 30));
  EXPECT_THAT(decode(png_file(1, 8, PNG_COLOR_TYPE_GA, {10, 128})).pixels, ElementsAre(10, 10, 10));
  EXPECT_THAT(decode(png_file(3, 1, PNG_COLOR_TYPE_GRAY, {0b10100000}), 1).pixels, ElementsAre(255, 0, 255));
  const auto linear = [](png_struct* png, png_info* info) { png_set_gAMA(png, info, 1); };
  EXPECT_THAT(decode(png_file(1, 8, PNG_COLOR_TYPE_RGB, {10, 20, 30}, linear)).pixels, ElementsAre(10, 20, 30));
  const auto palette = [](png_struct* png, png_info* info) {
    const std::array<png_color, 2> colours = {{{1, 2, 3}, {4, 5, 6}}};
    const uint8_t transparent = 0;
    png_set_PLTE(png, info, colours.data(), colours.size());
    png_set_tRNS(png, info, &transparent, 1, nullptr);
  };
  EXPECT_THAT(decode(png_file(2, 4, PNG_COLOR_TYPE_PALETTE, {0x10}, palette)).pixels, ElementsAre(4, 5, 6, 1, 2, 3));
}

TEST_F(ImageFiles, AlphaAndLowBytesAreDroppedAndColourBecomesLuma) {
  EXPECT_THAT(decode(tiff_file({{4, 1, 1}, {100, 150, 200, 51}})).pixels, ElementsAre(100, 150, 200));
  EXPECT_THAT(decode("P5 2 1 65535\n\x12\x34\xF0\x01", 1).pixels, ElementsAre(0x12, 0xF0));
  EXPECT_THAT(decode(ppm_file({{3, 1, 3}, {255, 0, 0, 0, 255, 0, 0, 0, 255}}), 1).pixels, ElementsAre(76, 150, 29));
}

TEST_F(ImageFiles, EveryOrientationIsTurnedAsAViewerShowsIt) {
  const Image stored = {{1, 2, 3}, {10, 20, 30, 40, 50, 60}};
  const std::array<Pixels, 8> shown = {{{10, 20, 30, 40, 50, 60},
                                        {30, 20, 10, 60, 50, 40},
                                        {60, 50, 40, 30, 20, 10},
                                        {40, 50, 60, 10, 20, 30},
                                        {10, 40, 20, 50, 30, 60},
                                        {40, 10, 50, 20, 60, 30},
                                        {60, 30, 50, 20, 40, 10},
                                        {30, 60, 20, 50, 10, 40}}};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    SCOPED_TRACE(int{orientation});
    const Image upright = {orientation < 5 ? Shape{1, 2, 3} : Shape{1, 3, 2}, shown[orientation - 1]};
    EXPECT_LE(largest_difference(decode(with_orientation(jpeg_file(stored), orientation, false), 1), upright), 1);
    EXPECT_LE(largest_difference(decode(with_orientation(jpeg_file(stored), orientation, true), 1), upright), 1);
    EXPECT_EQ(largest_difference(decode(tiff_file(stored, orientation), 1), upright), 0);
  }
}

TEST(Exif, OnlyTheMainImagesOrientationCounts) {
  const std::string header = "II*\0\x08\0\0\0"s;
  const std::string turned = "\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0"s;  // a directory of one entry
  const std::string empty = "\0\0\x0E\0\0\0"s;                                     // which points to the thumbnail's
  EXPECT_EQ(exif_orientation(header + turned), 6);
  EXPECT_EQ(exif_orientation(header + empty + turned), 1);
  EXPECT_EQ(exif_orientation(header + turned.substr(0, 8)), 1);
  EXPECT_EQ(exif_orientation({}), 1);
}

TEST_F(ImageFiles, AFileThatIsCutShortIsRefusedInSilence) {
  const std::vector<std::string> files = one_of_each_format();
  ::testing::internal::CaptureStderr();
  for (const std::string& file : files) {
    for (const size_t size : {size_t{5}, size_t{30}, file.size() / 2, file.size() * 3 / 4}) {
      EXPECT_THAT(refusal(file.substr(0, size)), HasSubstr("image.jpg: cannot decode the image")) << file.substr(0, 4);
    }
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_THAT(refusal(ppm_file(rgb).substr(0, ppm_file(rgb).size() - 1)), HasSubstr("ends before the image does"));
}

TEST_F(ImageFiles, ADamagedFileIsReadOrRefused) {
  Random random(1, Draw::generated_data);
  for (const std::string& whole : one_of_each_format()) {
    for (int i = 0; i < 40; ++i) {
      std::string file = whole;
      file[random.below(std::ssize(file))] = static_cast<char>(random.bits());
      EXPECT_THAT(refusal(file), ::testing::AnyOf("nothing was thrown", HasSubstr("cannot decode")));
    }
  }
}

TEST_F(ImageFiles, AHeaderThatClaimsMoreThanTheFileCanHoldIsRefusedByItsLength) {
  const auto big_endian = [](int64_t value, int bytes) {
    const std::string backwards = little_endian(value, bytes);
    return std::string(backwards.rbegin(), backwards.rend());
  };
  std::string jpeg = jpeg_file(rgb);
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, big_endian(9000, 2) + big_endian(8000, 2));
  std::string png = written("a.png", rgb).replace(16, 8, big_endian(8000, 4) + big_endian(9000, 4));
  png.replace(29, 4, big_endian(static_cast<int64_t>(crc32(0, reinterpret_cast<const Bytef*>(&png[12]), 17)), 4));
  const std::string bmp = bmp_file(rgb, false).replace(18, 8, little_endian(8000, 4) + little_endian(9000, 4));
  for (const std::string& file : {jpeg, png, bmp, "P6 8000 9000 255 ..."s})
    EXPECT_THAT(refusal(file), HasSubstr("ends before the image does, which claims 8000 x 9000")) << file.substr(0, 4);

  write_tiff(folder / "a.tif", rgb);
  std::string tiff = read_file(folder / "a.tif", "image");
  for (const uint32_t tag : {TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH})
    tiff.replace(tiff.rfind(little_endian(tag, 2) + "\3\0\1\0\0\0"s) + 8, 2, little_endian(9000, 2));
  EXPECT_THAT(refusal(tiff), HasSubstr("too large for a file of its length"));
}

TEST_F(ImageFiles, ABlankImageIsReadHoweverWellItCompresses) {
  const Image blank = {{1, 2000, 2000}, Pixels(4'000'000)};
  write_tiff(folder / "a.tif", blank);
  for (const std::string& file :
       {jpeg_file(blank, true), written("a.png", blank), read_file(folder / "a.tif", "image")})
    EXPECT_TRUE(decode(file, 1).pixels == blank.pixels) << file.substr(0, 4);
}

TEST_F(ImageFiles, RefusalsNameTheCause) {
  EXPECT_THAT(refusal(""), HasSubstr("the file is empty"));
  EXPECT_THAT(refusal("<!DOCTYPE html>"), HasSubstr("web page"));
  EXPECT_THAT(refusal("RIFF....WEBPVP8 "), HasSubstr("WebP"));
  EXPECT_THAT(refusal("P6 50000 40000 255\n..."), AllOf(HasSubstr("50000 x 40000"), HasSubstr("134,217,728")));
  EXPECT_THAT(message_of([&] { decode(ppm_file(rgb), 4); }), HasSubstr("1 or 3 channels"));
  EXPECT_THAT(message_of([&] { written("a.gif", rgb); }), HasSubstr(".png or .jpg"));
}

Pixels fitted(const Image& image, Size size, bool letterbox, Box* placement = nullptr) {
  Pixels pixels(image.shape.channels * size.height * size.width);
  const Box box = fit_image(image, size, letterbox, pixels);
  if (placement != nullptr) *placement = box;
  return pixels;
}

TEST(FitImage, LeavesAnImageOfTheRightSizeAlone) {
  for (const Shape shape : {Shape{3, 37, 301}, Shape{1, 5, 2}, Shape{3, 1, 1}}) {
    EXPECT_EQ(fitted(ramps(shape), shape.size(), false), ramps(shape).pixels);
    EXPECT_EQ(fitted(ramps(shape), shape.size(), true), ramps(shape).pixels);
  }
}

TEST(FitImage, AlignsCorners) {
  EXPECT_THAT(fitted({{1, 2, 2}, {0, 90, 100, 190}}, {3, 4}, false),
              ElementsAre(0, 30, 60, 90, 50, 80, 110, 140, 100, 130, 160, 190));
}

TEST(FitImage, LetterboxCentresOnGreyAndBoxesFindTheirWayBack) {
  Box placement;
  EXPECT_THAT(fitted({{1, 1, 2}, {7, 9}}, {4, 2}, true, &placement), ElementsAre(128, 128, 7, 9, 128, 128, 128, 128));
  EXPECT_THAT(placement, ::testing::FieldsAre(0.5F, 0.375F, 1, 0.25F));
  EXPECT_THAT(to_original({0.25F, 0.375F, 0.5F, 0.125F}, placement), ::testing::FieldsAre(0.25F, 0.5F, 0.5F, 0.5F));
}

auto is_colour(float red, float green, float blue) {
  using ::testing::FloatNear;
  return ::testing::FieldsAre(FloatNear(red, 1e-3F), FloatNear(green, 1e-3F), FloatNear(blue, 1e-3F));
}

Rgb shifted(const Rgb& colour, const ColourShift& shift) { return ColourShifter(shift)(colour); }

TEST(Colour, IsShiftedAsInHsv) {
  Random random(1, Draw::generated_data);
  for (int i = 0; i < 1000; ++i) {
    const Hsv from = {random.uniform(0, 6), random.uniform(0, 1), random.uniform(0, 255)};
    const ColourShift shift = {random.uniform(-1, 1), random.factor(2), random.factor(2)};
    const Rgb to =
        to_rgb({std::fmod(from.hue + 6 * shift.hue + 6, 6.F), std::min(from.saturation * shift.saturation, 1.F),
                std::min(from.value * shift.exposure, 255.F)});
    ASSERT_THAT(shifted(to_rgb(from), shift), is_colour(to.red, to.green, to.blue));
  }
}

TEST(Colour, HueWrapsBothWays) {
  EXPECT_THAT(shifted(Rgb{200, 0, 0}, {.hue = -1 / 6.F}), is_colour(200, 0, 200));
  EXPECT_THAT(shifted(Rgb{200, 0, 200}, {.hue = 1 / 3.F}), is_colour(200, 200, 0));
  EXPECT_THAT(shifted(Rgb{90, 90, 90}, {.hue = 0.4F, .saturation = 2}), is_colour(90, 90, 90));
}

TEST(Colour, SaturationAndValueStopAtTheirMaximum) {
  EXPECT_THAT(shifted(Rgb{200, 150, 100}, {.saturation = 0.5F}), is_colour(200, 175, 150));
  EXPECT_THAT(shifted(Rgb{200, 150, 100}, {.saturation = 5}), is_colour(200, 100, 0));
  EXPECT_THAT(shifted(Rgb{200, 100, 0}, {.exposure = 2}), is_colour(255, 127.5F, 0));
  EXPECT_THAT(shifted(Rgb{0, 0, 0}, {0.3F, 2, 2}), is_colour(0, 0, 0));
}

TEST(Colour, AThirdOfATurnMovesEachChannelToTheNext) {
  Random random(1, Draw::generated_data);
  for (int i = 0; i < 1000; ++i) {
    const Rgb colour = {random.uniform(0, 255), random.uniform(0, 255), random.uniform(0, 255)};
    ASSERT_THAT(shifted(colour, {.hue = 1 / 3.F}), is_colour(colour.blue, colour.red, colour.green));
  }
}

}  // namespace
}  // namespace snugnet::testing
