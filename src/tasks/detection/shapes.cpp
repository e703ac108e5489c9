#include "tasks/detection/shapes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/output.hpp"
#include "base/workers.hpp"
#include "data/data_file.hpp"
#include "data/image_list.hpp"
#include "image/image.hpp"
#include "image/rectangle.hpp"
#include "maths/colour.hpp"
#include "maths/random.hpp"
#include "tasks/detection/detection_set.hpp"
#include "tasks/detection/labels.hpp"

namespace snugnet {
namespace {

enum class Figure : uint8_t { circle, square, triangle };
constexpr std::array<const char*, 3> figure_names = {"circle", "square", "triangle"};

constexpr float least_side = 0.12F;
constexpr float most_side = 0.4F;
constexpr float least_contrast = 70;  // in luma, against the middle of the background
constexpr float most_slope = 30;      // the background's change from edge to edge
constexpr int64_t noise_levels = 16;

struct Object {
  Rectangle place;
  int32_t class_id = 0;
  Rgb colour;
};

/// The colour as a pixel of one or three channels holds it.
std::array<float, 3> intensities(const Rgb& colour, int64_t channels) {
  return {channels == 1 ? luma(colour) : colour.red, colour.green, colour.blue};
}

/// Dark or light, and far enough from both ends for the slopes and the noise.
Rgb draw_background_colour(Random& random) {
  const float least = random.coin() ? 45 : 160;
  return {random.uniform(least, least + 50), random.uniform(least, least + 50), random.uniform(least, least + 50)};
}

Rgb draw_colour_against(Random& random, const Rgb& background) {
  while (true) {
    const Rgb colour = to_rgb({random.uniform(0, 6), random.uniform(0.4F, 1), random.uniform(60, full_intensity)});
    if (std::abs(luma(colour) - luma(background)) >= least_contrast) return colour;
  }
}

/// The first of some tries that touches no other object, or else the one that overlaps least.
Rectangle draw_place(Random& random, Size image, std::span<const Object> others) {
  constexpr int tries = 20;
  const auto shorter = static_cast<float>(std::min(image.height, image.width));
  const int64_t side = std::max<int64_t>(1, std::llround(shorter * random.uniform(least_side, most_side)));
  Rectangle best;
  float least_overlap = 2;
  for (int i = 0; i < tries && least_overlap > 0; ++i) {
    const Rectangle place = {random.below(image.height - side + 1), random.below(image.width - side + 1), side, side};
    const Box box = place.as_box(image);
    float overlap = 0;
    for (const Object& object : others) {
      const Box other = object.place.as_box(image);
      overlap = greater(overlap, intersection_area(box, other) / lesser(box.area(), other.area()));
    }
    if (overlap < least_overlap) {
      least_overlap = overlap;
      best = place;
    }
  }
  return best;
}

void paint_background(Random& random, const Rgb& colour, const SampleSlot& slot) {
  const auto [channels, height, width] = slot.shape;
  const auto ramp = [](int64_t at, int64_t length) {
    return static_cast<float>(at) / static_cast<float>(length) - 0.5F;
  };
  std::vector<uint8_t> middle_row(width * channels);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const float middle = intensities(colour, channels)[channel] - noise_levels / 2.F;
    const float slope = random.uniform(-most_slope, most_slope);
    for (int64_t x = 0; x < width; ++x) middle_row[x * channels + channel] = to_byte(middle + slope * ramp(x, width));
  }
  // Each row takes its noise from its own place in one strip, which is far cheaper than a draw for each pixel.
  const int64_t row_bytes = std::ssize(middle_row);
  std::vector<uint8_t> noise(4 * row_bytes);
  for (uint8_t& level : noise) level = random.below(noise_levels);
  const float slope = random.uniform(-most_slope, most_slope);
  for (int64_t y = 0; y < height; ++y) {
    const auto lift = static_cast<int>(slope * ramp(y, height));
    std::transform(middle_row.begin(), middle_row.end(), noise.begin() + random.below(3 * row_bytes),
                   &slot.pixels[y * row_bytes], [lift](uint8_t base, uint8_t level) { return base + lift + level; });
  }
}

/// How much of its box's width a figure fills at `depth`, from 0 at the top to 1 at the bottom.
float filled_share(Figure figure, float depth) {
  if (figure == Figure::circle) return std::sqrt(1 - square(2 * depth - 1));
  return figure == Figure::triangle ? depth : 1;
}

void paint(const Object& object, const SampleSlot& slot) {
  const int64_t channels = slot.shape.channels;
  const Rectangle& place = object.place;
  const std::array<float, 3> colour = intensities(object.colour, channels);
  std::vector<uint8_t> full_row(place.width * channels);
  for (size_t i = 0; i < full_row.size(); ++i) full_row[i] = to_byte(colour[i % channels]);

  const auto figure = static_cast<Figure>(object.class_id % figure_names.size());
  const auto side = static_cast<float>(place.width);
  for (int64_t y = 0; y < place.height; ++y) {
    // Rounded down, so that every figure touches all four sides of its box.
    const auto gap = static_cast<int64_t>(side * (1 - filled_share(figure, (static_cast<float>(y) + 0.5F) / side)) / 2);
    const int64_t first = (place.top + y) * slot.shape.width + place.left + gap;
    std::copy_n(full_row.begin(), (place.width - 2 * gap) * channels, &slot.pixels[first * channels]);
  }
}

/// Writes NAME.txt and its images. Each `part` of a set has scenes of its own.
Path write_shapes_list(const Path& folder, std::string_view name, int64_t part, Size size, int64_t count) {
  constexpr int64_t most_objects = 4;
  const GeneratedShapes shapes(figure_names.size(), 1, most_objects, /*seed=*/0);
  std::vector<Path> paths(count);
  const auto write_scene = [&](int64_t index) {
    Image image = {{3, size.height, size.width}, std::vector<uint8_t>(3 * size.height * size.width)};
    std::array<TargetBox, most_objects> targets;
    shapes.draw(part, index, {image.shape, image.pixels, targets});
    paths[index] = folder / "images" / fmt::format("{}-{}.png", name, index);
    write_image(paths[index], image);
    write_labels(Path(paths[index]).replace_extension(".txt"), targets);
  };
  Workers().for_each(count, write_scene).get();
  Path list = folder / fmt::format("{}.txt", name);
  write_image_list(list, paths);
  return list;
}

}  // namespace

GeneratedShapes::GeneratedShapes(int64_t classes, int64_t least_objects, int64_t most_objects, uint64_t seed)
    : classes_(classes), least_objects_(least_objects), most_objects_(most_objects), seed_(seed) {
  ensure(classes > 0 && least_objects >= 0 && least_objects <= most_objects,
         "shapes have classes and a range of counts");
}

void GeneratedShapes::draw(int64_t iteration, int64_t index, const SampleSlot& slot) const {
  check_image_channels(slot.shape.channels);
  Random random(seed_, Draw::generated_data, iteration, index);
  const Size size = slot.shape.size();
  const Rgb background = draw_background_colour(random);
  const int64_t count = least_objects_ + random.below(most_objects_ - least_objects_ + 1);
  std::vector<Object> objects;
  std::ranges::fill(slot.boxes, TargetBox{});
  for (TargetBox& target : slot.boxes.first(std::min(count, std::ssize(slot.boxes)))) {
    const Object object = {draw_place(random, size, objects), static_cast<int32_t>(random.below(classes_)),
                           draw_colour_against(random, background)};
    target = {object.place.as_box(size), object.class_id};
    objects.push_back(object);
  }
  paint_background(random, background, slot);
  // The largest first, so that none hides a smaller one.
  std::ranges::stable_sort(objects, std::greater(), [](const Object& object) { return object.place.width; });
  for (const Object& object : objects) paint(object, slot);
}

Path write_shapes_data_set(const Path& folder, Size size, int64_t training_images, int64_t validation_images) {
  const Path root = std::filesystem::absolute(folder);
  ensure_writable_folder(root / "images");
  const Path names = root / "shapes.names";
  DataFile data = {.path = root / "shapes.data",
                   .train = write_shapes_list(root, "train", 0, size, training_images),
                   .names = {figure_names.begin(), figure_names.end()},
                   .backup = root / "backup",
                   .names_file = names};
  if (validation_images > 0) data.valid = write_shapes_list(root, "valid", 1, size, validation_images);
  write_names(names, data.names);
  write_data_file(data);
  return data.path;
}

}  // namespace snugnet
