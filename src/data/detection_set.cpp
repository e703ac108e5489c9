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
  const std::string text = read_text_file(list, "list of images");
  const std::vector<std::string_view> lines = split_lines(text);
  ListReader reader(list, rules);
  Workers workers;
  // A stretch at a time, so that only the compact form ever holds the whole set.
  constexpr int64_t stretch = 4096;
  for (int64_t first = 0; first < std::ssize(lines); first += stretch) {
    std::vector<LabelledImage> images(std::min(stretch, std::ssize(lines) - first));
    const auto read = [&](int64_t i) { images[i] = reader.read(lines[first + i], first + i + 1); };
    workers.for_each(std::ssize(images), read).get();
    for (const LabelledImage& image : images) {
      if (image.path.empty()) continue;
      paths_ += image.path;
      truths_.insert(truths_.end(), image.truths.begin(), image.truths.end());
      starts_.push_back({paths_.size(), truths_.size()});
    }
  }
  reader.report(warn);
  if (size() == 0) throw InputError({list.string()}, "the list names no image", "Write one image's path on each line.");
  if (truths_.empty()) {
    throw InputError({list.string()}, "there is no box in the whole set",
                     "Check that the label files are the right ones, and not empty.");
  }
  paths_.shrink_to_fit();
  truths_.shrink_to_fit();
}

int64_t DetectionSet::size() const { return std::ssize(starts_) - 1; }

Path DetectionSet::image_path(int64_t index) const {
  return paths_.substr(starts_[index].path, starts_[index + 1].path - starts_[index].path);
}

std::span<const Truth> DetectionSet::truths(int64_t index) const {
  return std::span(truths_).subspan(starts_[index].truth, starts_[index + 1].truth - starts_[index].truth);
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
