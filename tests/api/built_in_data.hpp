#pragma once

#include "api/project.hpp"
#include "image/image.hpp"
#include "image/rectangle.hpp"
#include "maths/random.hpp"
#include "support/packed_files.hpp"
#include "tasks/detection/labels.hpp"

namespace snugnet::testing {

/// Dark images, each with one block in the colour of its class.
struct ColouredBlocks {
  int64_t images = 24;
  int32_t classes = 2;
  Size size = {64, 64};
  double block = 0.4;  // of each side

  /// With YOLO's labels.
  Path write_boxes(const Path& folder) const {
    create_directories(folder / "images");
    create_directories(folder / "labels");
    for (int32_t index = 0; index < images; ++index) {
      const auto [image, target] = draw(index);
      const std::string name = fmt::format("{}{}", folder.filename().string(), index);
      write_image(folder / "images" / (name + ".png"), image);
      write_labels(folder / "labels" / (name + ".txt"), std::array{target});
    }
    return folder;
  }

  /// In a folder for each class.
  Path write_classes(const Path& folder, const std::vector<std::string>& names = {"0red", "1green", "2blue"}) const {
    for (int32_t index = 0; index < images; ++index) {
      create_directories(folder / names[index % classes]);
      write_image(folder / names[index % classes] / fmt::format("{}.png", index), draw(index).first);
    }
    return folder;
  }

  std::pair<Image, TargetBox> draw(int32_t index) const {
    Random random(classes, Draw::generated_data, index);
    const int64_t height = std::llround(block * static_cast<double>(size.height));
    const int64_t width = std::llround(block * static_cast<double>(size.width));
    const Rectangle area = {random.below(size.height - height), random.below(size.width - width), height, width};
    Image image = {{3, size.height, size.width}, std::vector<uint8_t>(3 * size.height * size.width, 30)};
    for (int64_t y = area.top; y < area.bottom(); ++y) {
      for (int64_t x = area.left; x < area.right(); ++x)
        image.pixels[3 * (y * size.width + x) + index % classes % 3] = 230;
    }
    return {image, {area.as_box(size), index % classes}};
  }
};

/// MNIST's four files, with images of 8x8 pixels whose grey tells their class.
inline Path write_packed_digits(const ScratchFolder& project, const Path& folder, uint32_t images, uint32_t classes) {
  std::string pixels;
  std::string labels;
  for (uint32_t index = 0; index < images; ++index) {
    pixels.append(64, static_cast<char>(25 * (index % classes)));
    labels += static_cast<char>(index % classes);
  }
  for (const std::string part : {"train", "t10k"}) {
    project.write(folder / (part + "-images-idx3-ubyte"), idx_file({images, 8, 8}, pixels));
    project.write(folder / (part + "-labels-idx1-ubyte"), idx_file({images}, labels));
  }
  return project / folder;
}

}  // namespace snugnet::testing
