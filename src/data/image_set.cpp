#include "data/image_set.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/workers.hpp"
#include "data/written_path.hpp"

namespace snugnet {

Path ImageFiles::image_path(int64_t index) const {
  const std::vector<char> path = paths_.read(first_number(index));
  return std::string(path.begin(), path.end());
}

void ImageFiles::leave_out(std::span<const int64_t> indices) {
  ensure(gaps_.empty() || indices.empty(), "images are left out only once");
  for (const int64_t index : indices) gaps_.push_back(index - std::ssize(gaps_));
}

Image ImageFiles::read(int64_t index, int64_t channels) const {
  return read_image(image_path(index), channels, orientation);
}

int64_t ImageFiles::first_number(int64_t index) const {
  return index + (std::ranges::upper_bound(gaps_, index) - gaps_.begin());
}

void read_image_list(const Path& list, const Path& data_folder, const Audit& audit,
                     const std::function<void(std::span<const ListedImage>)>& use) {
  const Path folder = list.parent_path();
  Workers workers(reading_threads());
  Tally missing;
  int lines_before = 0;
  int64_t found = 0;
  const auto read_batch = [&](std::span<const std::string_view> lines) {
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
    use(images);
    audit.progress("reading " + list.string(), found += std::ssize(images));
  };
  read_text_in_pieces(list, "list of images", [&](std::string_view text) {
    const std::vector<std::string_view> lines = split_lines(text);
    for (int64_t first = 0; first < std::ssize(lines); first += reading_batch) {
      read_batch(std::span(lines).subspan(first, std::min(reading_batch, std::ssize(lines) - first)));
    }
  });
  if (missing.count() == 0 && found == 0) {
    throw InputError({list.string()}, "the list names no image", "Write one image's path on each line.");
  }
  refuse_missing_images(
      list, missing, found,
      "Write each path in full, or from the working directory, the list's folder or the .data file's.", audit);
}

void refuse_missing_images(const Path& list, const Tally& missing, int64_t found, std::string_view mend,
                           const Audit& audit) {
  const int64_t count = missing.count();
  if (count == 0) return;
  const std::string cause = fmt::format("cannot find {}:{}", counted(count, "image", "images"), missing.examples());
  if (found == 0) return audit.refuse("missing images", count, InputError({list.string()}, cause, mend));
  audit.refuse_images("missing images", count, {list.string()}, cause, mend);
}

void write_image_list(const Path& path, std::span<const Path> images) {
  std::string text;
  for (const Path& image : images) text += to_written(image) + '\n';
  write_file(path, text);
}

}  // namespace snugnet
