#include "image/image.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "image/codecs/codecs.hpp"
#include "image/codecs/orientation.hpp"
#include "maths/colour.hpp"

namespace snugnet {
namespace {

StoredImage decode(std::string_view bytes, bool prefer_grey) {
  using namespace std::string_view_literals;
  const auto starts_with = [&](auto... signatures) { return (bytes.starts_with(signatures) || ...); };
  const auto has_at = [&](size_t at, std::string_view mark) {
    return bytes.substr(0, at + mark.size()).find(mark, at) == at;
  };
  if (starts_with("\xFF\xD8\xFF")) return decode_jpeg(bytes, prefer_grey);
  if (starts_with("\x89PNG")) return decode_png(bytes);
  if (starts_with("II*", "II+", "MM\0*"sv, "MM\0+"sv)) return decode_tiff(bytes);
  if (starts_with("RIFF") && has_at(8, "WEBP")) return decode_webp(bytes);
  if (starts_with("BM", "P5", "P6")) return decode_bitmap(bytes);
  if (bytes.empty()) throw BadImage("the file is empty");
  // Downloads often come in these forms under a name that ends in .jpg.
  if (has_at(4, "ftypavi")) throw BadImage("it is in the AVIF format");
  if (has_at(4, "ftyphei") || has_at(4, "ftypmif")) throw BadImage("it is in the HEIC format");
  if (starts_with("GIF8")) throw BadImage("it is in the GIF format");
  if (trim(bytes).starts_with('<')) throw BadImage("it looks like a web page");
  throw BadImage("it is no JPEG, PNG, WebP, TIFF, BMP, or binary PGM or PPM");
}

}  // namespace

void check_pixel_count(Size size) {
  if (size.height < 1 || size.width < 1) throw BadImage("it has no pixels");
  if (size.height > most_image_pixels / size.width) {
    throw BadImage(fmt::format("its {} x {} pixels are more than the limit of {}", size.width, size.height,
                               with_thousands(most_image_pixels)));
  }
}

Image allocate_image(Shape shape) {
  check_pixel_count(shape.size());
  return {shape, std::vector<uint8_t>(shape.channels * shape.height * shape.width)};
}

Image allocate_claimed_image(Shape shape, int64_t most_held) {
  check_pixel_count(shape.size());
  if (shape.height * shape.width > most_held) {
    throw BadImage(fmt::format("{}, which claims {} x {} pixels", cut_short, shape.width, shape.height));
  }
  return allocate_image(shape);
}

Image with_channels(Image image, int64_t channels) {
  if (image.shape.channels == channels) return image;
  Image converted = allocate_image({channels, image.shape.height, image.shape.width});
  for (size_t i = 0; i < converted.pixels.size(); ++i) {
    if (channels == 3) {
      converted.pixels[i] = image.pixels[i / 3];
    } else {
      const auto value = [&](size_t channel) { return static_cast<float>(image.pixels[3 * i + channel]); };
      converted.pixels[i] = to_byte(luma({value(0), value(1), value(2)}));
    }
  }
  return converted;
}

void check_image_channels(int64_t channels) {
  if (channels != 1 && channels != 3) {
    throw InputError(fmt::format("images can be read with 1 or 3 channels, but the model takes {}", channels),
                     "Set channels=1 or channels=3.");
  }
}

TaggedImage read_tagged_image(const Path& path, int64_t channels, Orientation orientation) {
  check_image_channels(channels);
  try {
    auto [image, tag] = decode(read_file(path, "image"), channels == 1);
    const bool has_tag = tag >= 2 && tag <= 8;
    if (has_tag && orientation == Orientation::as_viewed) image = turned_upright(image, tag);
    return {with_channels(std::move(image), channels), has_tag};
  } catch (const BadImage& fault) {
    throw InputError({path.string()}, fmt::format("cannot decode the image: {}", fault.what()),
                     "Replace it with a whole JPEG or PNG.");
  }
}

Image read_image(const Path& path, int64_t channels, Orientation orientation) {
  return read_tagged_image(path, channels, orientation).image;
}

void write_image(const Path& path, const Image& image) {
  const auto [channels, height, width] = image.shape;
  ensure((channels == 1 || channels == 3) && std::ssize(image.pixels) == channels * height * width,
         "an image to write is grey or RGB");
  const std::string ending = lower_case(path.extension().string());
  if (ending != ".png" && ending != ".jpg" && ending != ".jpeg") {
    throw InputError({path.string()}, "the name does not say which image format to write", "End it in .png or .jpg.");
  }
  if (ending != ".png" && !fits_jpeg(image.shape.size())) {
    throw InputError({path.string()}, fmt::format("a JPEG cannot hold {} x {} pixels", width, height),
                     "Give a name that ends in .png.");
  }
  write_file(path, ending == ".png" ? encode_png(image) : encode_jpeg(image));
}

}  // namespace snugnet
