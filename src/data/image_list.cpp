#include "data/image_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/encoding.hpp"
#include "base/output.hpp"
#include "base/workers.hpp"
#include "data/folders.hpp"

namespace snugnet {

void MovedImages::add(const Location& where, std::string_view written, const Path& found, const Audit& audit) {
  const Path folder = to_path(written).parent_path().lexically_normal();
  const Path& first = written_folders_.try_emplace(found.parent_path(), folder).first->second;
  if (first == folder) return audit.note_moved(where, written, found);
  throw InputError(where,
                   fmt::format("neither {} nor {} is there, and {} cannot be an image of both", excerpt(first.string()),
                               excerpt(folder.string()), found.string()),
                   "Write the paths as the folders are now.");
}

void read_image_list(const Path& list, const Path& data_folder, const Audit& audit, const UseImages& use, Base base) {
  const Path folder = list.parent_path();
  Workers workers(reading_threads());
  Tally missing;
  MovedImages moved;
  int lines_before = 0;
  int64_t found = 0;
  const auto read_batch = [&](std::span<const std::string_view> lines) {
    for (int index = 0; index < std::ssize(lines); ++index) {
      if (!trim(lines[index]).starts_with('#')) require_utf8(lines[index], {list.string(), lines_before + index + 1});
    }
    std::vector<ListedImage> images(lines.size());
    const auto find = [&](int64_t index) {
      const std::string_view written = trim(lines[index]);
      const int line = lines_before + static_cast<int>(index) + 1;
      if (written.empty()) return;
      const FoundFile image = find_file(unquoted(written), {folder, data_folder}, base);
      if (const auto path = image.path(); path && !(image.moved && written.starts_with('#'))) {
        images[index] = {*path, unquoted(written), line, image.moved};
      } else if (!written.starts_with('#')) {
        missing.add(line, located({list.string(), line}, excerpt(written) + image.doubt()));
      }
    };
    workers.for_each(std::ssize(images), find).get();
    lines_before += static_cast<int>(lines.size());
    std::erase_if(images, [](const ListedImage& image) { return image.path.empty(); });
    for (const ListedImage& image : images) {
      if (image.moved) moved.add({list.string(), image.line}, image.written, image.path, audit);
    }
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
      base == Base::own_folder
          ? "If the export was made without images, put them where this list says."
          : "Write each path in full, or from the working directory, the list's folder or the .data file's.",
      audit);
}

void read_image_folder(const Path& folder, std::span<const Path> except, const Audit& audit, const UseImages& use) {
  std::vector<ListedImage> images;
  int found = 0;
  const auto pass_on = [&] {
    use(std::exchange(images, {}));
    audit.progress("reading " + folder.string(), found);
  };
  const auto add = [&](const Path& image) {
    images.push_back({.path = image, .line = ++found});
    if (std::ssize(images) == reading_batch) pass_on();
  };
  images_under(folder, add, except);
  if (found == 0) throw InputError({folder.string()}, "it holds no image", "Check the path, and unpack any archive.");
  pass_on();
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
