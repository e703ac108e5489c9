#include "data/detection_set.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/workers.hpp"
#include "data/image.hpp"
#include "data/labels.hpp"
#include "data/tally.hpp"
#include "data/written_path.hpp"

namespace snugnet {
namespace {

struct LabelledImage {
  std::string path;  // empty: the line gave no image
  std::vector<Truth> truths;
};

/// Follows the lines of one list, from many threads, and gathers what is wrong into one report.
class ListReader {
 public:
  ListReader(const Path& list, const DetectionSetRules& rules)
      : list_(list), folder_(list.parent_path()), rules_(rules), labels_(rules.classes) {}

  LabelledImage read(std::string_view line, int64_t number) {
    const std::string_view written = trim(line);
    if (written.empty()) return {};
    const auto image = find_file(unquoted(written), {folder_, rules_.data_folder});
    if (!image) {
      const Location where = {list_.string(), static_cast<int>(number)};
      if (!written.starts_with('#')) missing_images_.add(number, located(where, excerpt(written)));
      return {};
    }
    const auto labels = find_labels(*image);
    if (!labels) {
      missing_labels_.add(number, Path(*image).replace_extension(".txt").string());
      return {image->string()};
    }
    return {image->string(), labels_.read(*labels, number)};
  }

  void report(const Warn& warn) const {
    if (missing_images_.count() > 0) {
      throw InputError(
          {list_.string()},
          fmt::format("cannot find {}:{}", counted(missing_images_.count(), "image", "images"),
                      missing_images_.examples()),
          "Write each path in full, or from the working directory, the list's folder or the .data file's.");
    }
    const std::string unlabelled = counted(missing_labels_.count(), "image has", "images have") + " no label file";
    if (missing_labels_.count() > 0 && !rules_.allow_missing_labels) {
      throw InputError({list_.string()}, fmt::format("{}:{}", unlabelled, missing_labels_.examples()),
                       "Put each beside its image or in a sibling folder named labels; an empty file means that there "
                       "is no object. Or pass --allow-missing-labels to take these images as background.");
    }
    labels_.report(list_, warn);
    if (missing_labels_.count() > 0) warn(located({list_.string()}, unlabelled + ", which is taken as background"));
  }

 private:
  Path list_;
  Path folder_;
  DetectionSetRules rules_;
  LabelReader labels_;
  Tally missing_images_;
  Tally missing_labels_;
};

}  // namespace

DetectionSet::DetectionSet(const Path& list, const DetectionSetRules& rules, const Warn& warn) : list_(list) {
  ListReader reader(list, rules);
  Workers workers;
  int64_t lines_before = 0;
  starts_.push_back({});
  read_text_in_pieces(list, "list of images", [&](std::string_view text) {
    const std::vector<std::string_view> lines = split_lines(text);
    std::vector<LabelledImage> images(lines.size());
    const auto read = [&](int64_t i) { images[i] = reader.read(lines[i], lines_before + i + 1); };
    workers.for_each(std::ssize(images), read).get();
    lines_before += std::ssize(lines);
    for (const LabelledImage& image : images) {
      if (image.path.empty()) continue;
      paths_.append(image.path);
      truths_.append(image.truths);
      starts_.push_back({paths_.size(), truths_.size()});
    }
  });
  reader.report(warn);
  if (size() == 0) throw InputError({list.string()}, "the list names no image", "Write one image's path on each line.");
  if (truths_.size() == 0) {
    throw InputError({list.string()}, "there is no box in the whole set",
                     "Check that the label files are the right ones, and not empty.");
  }
}

int64_t DetectionSet::size() const { return starts_.size() - 1; }

Path DetectionSet::image_path(int64_t index) const {
  const std::vector<Start> ends = starts_.read(index, 2);
  const std::vector<char> path = paths_.read(ends[0].path, ends[1].path - ends[0].path);
  return std::string(path.begin(), path.end());
}

std::vector<Truth> DetectionSet::truths(int64_t index) const {
  const std::vector<Start> ends = starts_.read(index, 2);
  return truths_.read(ends[0].truth, ends[1].truth - ends[0].truth);
}

void DetectionSet::check_images(int64_t channels, const Warn& warn) const {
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
    throw InputError({list_.string()},
                     fmt::format("cannot use {}:{}", counted(damaged.count(), "image", "images"), damaged.examples()),
                     "Replace each with a whole JPEG or PNG, or take it off the list.");
  }
  if (turned.count() > 0) {
    warn(located({list_.string()},
                 fmt::format("turned {} upright by the EXIF orientation (first {}); the labels must fit the picture as "
                             "a viewer shows it",
                             counted(turned.count(), "image", "images"), turned.first())));
  }
}

void write_image_list(const Path& path, std::span<const Path> images) {
  std::string text;
  for (const Path& image : images) text += to_written(image) + '\n';
  write_file(path, text);
}

}  // namespace snugnet
