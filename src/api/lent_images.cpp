#include "api/lent_images.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace snugnet {
namespace {

void check_pixels(const ImageInMemory& image) {
  const auto& [bytes, height, width, channels] = image;
  const std::string name = fmt::format("an image of height {}, width {} and {} channels", height, width, channels);
  if (channels != 1 && channels != 3) {
    throw InputError(name + " is neither grey nor RGB", "Put the channels last, and leave out any alpha channel.");
  }
  if (height < 1 || width < 1) throw InputError(name + " has no pixels");
  if (height > most_image_pixels / width) {
    throw InputError(fmt::format("{} is past the limit of {} pixels", name, with_thousands(most_image_pixels)),
                     "Scale it down first.");
  }
  if (std::ssize(bytes) != height * width * channels) {
    throw InputError(fmt::format("{} takes {} bytes, but {} were given", name, height * width * channels, bytes.size()),
                     "Give one byte for each value, with no gaps between the rows.");
  }
}

}  // namespace

LentImages::LentImages(std::span<const ImageInMemory> images) : images_(images) {
  for (const ImageInMemory& image : images) check_pixels(image);
}

Image LentImages::read(int64_t index, int64_t channels) const {
  check_image_channels(channels);
  const ImageInMemory& image = images_[index];
  return with_channels({{image.channels, image.height, image.width}, {image.bytes.begin(), image.bytes.end()}},
                       channels);
}

}  // namespace snugnet
