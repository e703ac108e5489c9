#include "data/image_set.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/workers.hpp"
#include "data/tally.hpp"
#include "data/written_path.hpp"

namespace snugnet {

ImageFiles::ImageFiles(Path source) : source_(std::move(source)) { starts_.push_back(0); }

void ImageFiles::add(const Path& image) {
  paths_.append(image.native());
  starts_.push_back(paths_.size());
}

Path ImageFiles::image_path(int64_t index) const {
  const std::vector<int64_t> ends = starts_.read(index, 2);
  const std::vector<char> path = paths_.read(ends[0], ends[1] - ends[0]);
  return std::string(path.begin(), path.end());
}

void ImageFiles::check_images(int64_t channels, const Warn& warn) const {
  check_image_channels(channels);
  Tally damaged(100);  // each must be dealt with by name
  Tally turned;
  const auto check = [&](int64_t index) {
    const Path path = image_path(index);
    try {
      if (read_upright_image(path, channels).was_turned) turned.add(index, path.string());
    } catch (const InputError& error) {
      damaged.add(index, std::string(split_lines(error.what()).front()));
    }
  };
  Workers().for_each(size(), check).get();
  if (damaged.count() > 0) {
    throw InputError({source_.string()},
                     fmt::format("cannot use {}:{}", counted(damaged.count(), "image", "images"), damaged.examples()),
                     "Replace each with a whole JPEG or PNG, or take it off the list.");
  }
  if (turned.count() > 0) {
    warn(located({source_.string()},
                 fmt::format("turned {} upright by the EXIF orientation (first {}); the labels must fit the picture as "
                             "a viewer shows it",
                             counted(turned.count(), "image", "images"), turned.first())));
  }
}

void read_image_list(const Path& list, const Path& data_folder,
                     const std::function<void(std::span<const ListedImage>)>& use) {
  const Path folder = list.parent_path();
  Workers workers;
  Tally missing;
  int lines_before = 0;
  bool found_any = false;
  read_text_in_pieces(list, "list of images", [&](std::string_view text) {
    const std::vector<std::string_view> lines = split_lines(text);
    std::vector<ListedImage> images(lines.size());
    const auto find = [&](int64_t index) {
      const std::string_view written = trim(lines[index]);
      const int line = lines_before + static_cast<int>(index) + 1;
      if (written.empty()) return;
      if (const auto image = find_file(unquoted(written), {folder, data_folder})) {
        images[index] = {*image, unquoted(written), line};
      } else if (!written.starts_with('#')) {
        missing.add(line, located({list.string(), line}, excerpt(written)));
      }
    };
    workers.for_each(std::ssize(images), find).get();
    lines_before += static_cast<int>(lines.size());
    std::erase_if(images, [](const ListedImage& image) { return image.path.empty(); });
    found_any |= !images.empty();
    use(images);
  });
  if (missing.count() > 0) {
    throw InputError({list.string()},
                     fmt::format("cannot find {}:{}", counted(missing.count(), "image", "images"), missing.examples()),
                     "Write each path in full, or from the working directory, the list's folder or the .data file's.");
  }
  if (!found_any) throw InputError({list.string()}, "the list names no image", "Write one image's path on each line.");
}

void write_image_list(const Path& path, std::span<const Path> images) {
  std::string text;
  for (const Path& image : images) text += to_written(image) + '\n';
  write_file(path, text);
}

}  // namespace snugnet
