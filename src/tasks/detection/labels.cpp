#include "tasks/detection/labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/encoding.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "data/written_path.hpp"
#include "image/image.hpp"

namespace snugnet {
namespace {

/// How far a box may pass the edge merely because its numbers were written with three decimals.
constexpr float rounding = 1e-3F;

/// The class, the centre and the size.
using Numbers = std::array<double, 5>;

float overhang(const Box& box, const Box& bounds) {
  return std::max({bounds.left() - box.left(), box.right() - bounds.right(), bounds.top() - box.top(),
                   box.bottom() - bounds.bottom()});
}

/// A comma is a decimal mark, unless the line also has points and falls into place with commas as separators.
std::vector<std::string_view> split_fields(std::string_view line) {
  if (line.find('.') != std::string::npos && line.find(',') != std::string::npos) {
    if (auto fields = split(line, ", \t"); fields.size() == Numbers().size()) return fields;
  }
  return split(line, "; \t");
}

/// A class and then pairs of x and y give their extent.
Numbers extent_of(std::span<const double> row) {
  double left = row[1], right = left, top = row[2], bottom = top;
  for (size_t at = 3; at < row.size(); at += 2) {
    std::tie(left, right) = std::pair(std::min(left, row[at]), std::max(right, row[at]));
    std::tie(top, bottom) = std::pair(std::min(top, row[at + 1]), std::max(bottom, row[at + 1]));
  }
  return {row[0], (left + right) / 2, (top + bottom) / 2, right - left, bottom - top};
}

bool is_polygon(size_t values) { return values > 6 && values % 2 == 1; }

bool has_row_length(size_t values, const LabelDialect& dialect) {
  if (values == Numbers().size() || values == Numbers().size() + dialect.keypoint_values) return true;
  return dialect.is_export && dialect.keypoint_values == 0 && is_polygon(values);
}

std::optional<Numbers> parse_numbers(std::string_view line, const LabelDialect& dialect) {
  const std::vector<std::string_view> fields = split_fields(line);
  if (!has_row_length(fields.size(), dialect)) return std::nullopt;
  std::vector<double> row;
  for (const std::string_view written : fields) {
    std::string field(written);
    std::ranges::replace(field, ',', '.');
    const auto number = parse_real(field);
    if (!number) return std::nullopt;
    row.push_back(*number);
  }
  if (dialect.keypoint_values == 0 && is_polygon(row.size())) return extent_of(row);
  return Numbers{row[0], row[1], row[2], row[3], row[4]};
}

std::string shape_fault(std::string_view line, const LabelDialect& dialect) {
  if (!is_utf8(line)) return "this is not valid text; save it as UTF-8";
  const size_t count = split_fields(line).size();
  if (has_row_length(count, dialect)) return "not all of these are numbers";
  const std::string_view remark = dialect.keypoint_values > 0 ? ", as kpt_shape asks"
                                  : dialect.is_export         ? ", nor a class and three or more points of a polygon"
                                  : is_polygon(count)         ? ", and looks like an outline for segmentation"
                                                              : "";
  return fmt::format("this is {}, not {}{}", counted(static_cast<int64_t>(count), "value", "values"),
                     Numbers().size() + dialect.keypoint_values, remark);
}

}  // namespace

std::optional<Path> in_parallel_tree(const Path& beside) {
  Path below = beside.filename();
  for (Path folder = beside.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    const std::string name = lower_case(folder.filename().string());
    if (name == "images" || name == "jpegimages") return folder.parent_path() / "labels" / below;
    below = folder.filename() / below;
  }
  return std::nullopt;
}

std::optional<Path> find_labels(const Path& image) {
  Path beside = Path(image).replace_extension(".txt");
  if (is_file(beside)) return beside;
  if (auto parallel = in_parallel_tree(beside); parallel && is_file(*parallel)) return parallel;
  Path sibling = (beside.parent_path() / ".." / "labels" / beside.filename()).lexically_normal();
  if (is_file(sibling)) return sibling;
  return std::nullopt;
}

Path place_for_labels(const Path& image) {
  if (auto found = find_labels(image)) return *found;
  Path beside = Path(image).replace_extension(".txt");
  const std::optional<Path> parallel = in_parallel_tree(beside);
  std::error_code absent;
  return parallel && is_directory(parallel->parent_path(), absent) ? *parallel : beside;
}

bool is_image_or_its_labels(const Path& file) {
  const auto is_image = [](const Path& path) { return is_among(lower_case(path.extension().string()), image_endings); };
  if (file.extension() != ".txt") return is_image(file);
  if (std::ranges::count(file, Path("labels")) > 0) return true;
  std::error_code unreadable;
  return std::ranges::any_of(std::filesystem::directory_iterator(file.parent_path(), unreadable),
                             [&](const Path& other) { return other.stem() == file.stem() && is_image(other); });
}

void write_labels(const Path& path, std::span<const TargetBox> targets) {
  std::string text;
  for (const auto& [box, class_id] : targets) {
    if (class_id < 0) break;
    text += fmt::format("{} {} {} {} {}\n", class_id, box.x, box.y, box.width, box.height);
  }
  write_file(path, text);
}

Box clipped(const Box& box, const Box& bounds) {
  constexpr float float_error = 1e-6F;
  if (overhang(box, bounds) <= float_error) return box;
  return Box::from_edges(greater(box.left(), bounds.left()), greater(box.top(), bounds.top()),
                         lesser(box.right(), bounds.right()), lesser(box.bottom(), bounds.bottom()));
}

void warn_of_mended_boxes(const Path& source, const Tally& partly_outside, const Tally& without_area,
                          const Audit& audit) {
  std::string mended;
  const auto mention = [&](const Tally& boxes, std::string_view verb, std::string_view kind) {
    if (boxes.count() == 0) return;
    mended += fmt::format("{}{} {} {} (first at {})", mended.empty() ? "" : "; ", verb,
                          counted(boxes.count(), "box", "boxes"), kind, boxes.first());
  };
  mention(partly_outside, "clipped", "partly outside the image");
  mention(without_area, "dropped", "without area");
  if (!mended.empty()) audit.warn(located({source.string()}, mended));
}

ImageLabels LabelReader::read(const Path& file, const Path& /*image*/, int64_t order) {
  std::string text;
  try {
    text = read_text_file(file, "label file");
  } catch (const InputError& error) {
    faults_[unreadable].add(order, std::string(split_lines(error.what()).front()));
  }
  std::vector<Annotation> targets;
  std::set<std::string_view> rows;
  Location where = {file.string()};
  for (const std::string_view line : split_lines(text)) {
    ++where.line;
    const std::string_view content = trim(line.substr(0, line.find('#')));
    if (content.empty() || (dialect_.drops_repeats && !rows.insert(content).second)) continue;
    if (const auto target = read_line(content, where, order)) targets.push_back(*target);
    if (std::ssize(targets) > most_boxes_in_image) {
      faults_[unreadable].add(order, located(where, fmt::format("it has more boxes than the limit of {} for one image",
                                                                with_thousands(most_boxes_in_image))));
      return {};
    }
  }
  return {targets};
}

std::optional<Annotation> LabelReader::read_line(std::string_view line, const Location& where, int64_t order) {
  const auto refuse = [&](Kind kind, std::string_view fault) {
    faults_[kind].add(order, located(where, fmt::format("{}: {}", excerpt(line), fault)));
    return std::nullopt;
  };
  const auto numbers = parse_numbers(line, dialect_);
  if (!numbers) return refuse(malformed, shape_fault(line, dialect_));
  const auto [class_id, x, y, width, height] = *numbers;
  if (class_id == 0) saw_class_zero_ = true;
  if (class_id == static_cast<double>(classes_)) saw_class_count_ = true;
  if (class_id != std::floor(class_id)) return refuse(malformed, "the class is not a whole number");
  if (class_id < 0 || class_id >= static_cast<double>(classes_)) {
    return refuse(unknown_class, fmt::format("there is no class {}; the {} are 0 to {}", class_id,
                                             dialect_.is_export ? "data set's" : "model's", classes_ - 1));
  }
  if (std::max({x, y, width, height}) > 2) {
    return refuse(in_pixels, "these look like pixels, not fractions of the image");
  }
  if (std::min(width, height) < 0) return refuse(misplaced, "the size is negative, as if two corners were swapped");
  const double slack = dialect_.is_export ? 0.01 : rounding;
  if (std::min(x, y) < -slack || std::max(x, y) > 1 + slack) {
    return refuse(misplaced, "the centre lies outside the image, as if it were a corner or measured before a crop");
  }

  const Box written = {static_cast<float>(x), static_cast<float>(y), static_cast<float>(width),
                       static_cast<float>(height)};
  count_conventions(written);
  const Box box = clipped(written, whole_image);
  if (box.width <= 0 || box.height <= 0) {
    without_area_.add(order, where.text());
    return std::nullopt;
  }
  if (overhang(written, whole_image) > rounding) clipped_.add(order, where.text());
  return Annotation{box, static_cast<int32_t>(class_id)};
}

void LabelReader::count_conventions(const Box& written) {
  constexpr float nearly_whole = 0.85F;
  ++boxes_;
  if (clipped(written, whole_image).area() < nearly_whole * written.area()) {
    ++far_outside_;
    if (written.left() < 0) ++past_left_;
    if (written.top() < 0) ++past_top_;
  }
  if (std::max(written.x + written.width, written.y + written.height) > 1 + 2 * rounding) ++against_corner_;
  if (written.width <= written.x || written.height <= written.y) ++against_two_corners_;
}

// Centres that pass the left or top edge pass the other two as often, and those would not fit as corners either.
std::optional<InputError> LabelReader::other_convention(const Path& list) const {
  const int64_t outside = clipped_.count();
  const bool most = outside >= 2 && 2 * outside >= boxes_;
  const bool many = far_outside_ >= 10 && 100 * far_outside_ >= boxes_ && past_left_ >= 2 && past_top_ >= 2;
  const auto refusal = [&](std::string_view convention, std::string_view mend) {
    return InputError(
        {list.string()},
        fmt::format("the labels seem to give {}, not its centre and size: {} of {} would lie partly "
                    "outside the image (first at {})",
                    convention, with_thousands(outside), counted(boxes_, "box", "boxes"), clipped_.first()),
        fmt::format("{} If they do give centres, clip the boxes to the image.", mend));
  };
  if (most && outside >= 4 && against_two_corners_ == 0 && against_corner_ > 0) {
    return refusal("two corners of each box",
                   "From x1 y1 x2 y2, write (x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1.");
  }
  if (((most && boxes_ >= 4) || many) && 20 * against_corner_ < outside)
    return refusal("each box's top-left corner and size", "Add half of the width to x, and half of the height to y.");
  if (far_outside_ >= 10 && 4 * far_outside_ >= boxes_)
    return refusal("something else for each box", "Write centre x, centre y, width and height, in that order.");
  return std::nullopt;
}

bool LabelReader::found_faults() const {
  return std::ranges::any_of(faults_, [](const Tally& faults) { return faults.count() > 0; });
}

void LabelReader::report(const Path& list, const Audit& audit) const {
  const auto refuse = [&](Kind kind, std::string_view name, std::string_view mend) {
    const Tally& faults = faults_[kind];
    if (faults.count() == 0) return;
    const std::string cause =
        fmt::format("the labels have {}:{}", counted(faults.count(), "fault", "faults"), faults.examples());
    audit.refuse(name, faults.count(), InputError({list.string()}, cause, mend));
  };
  refuse(unreadable, "unreadable labels", "Each must be a text file with the boxes of one image.");
  refuse(malformed, "malformed labels",
         "Write one box on each line: its class from 0, then centre x, centre y, width and height as fractions of "
         "the image.");
  refuse(unknown_class, "unknown classes",
         saw_class_count_ && !saw_class_zero_ ? "No box has class 0, so the ids look 1-based. Subtract 1 from each."
         : dialect_.is_export
             ? "Correct these lines, or add the missing classes to the data set's names."
             : "Correct these lines, or raise `classes` in the model and the .data file, and add the names.");
  refuse(in_pixels, "boxes in pixels", "Divide x and the width by the image's width, and the other two by its height.");
  refuse(misplaced, "misplaced boxes", "Give each box's centre x, centre y, width and height, from 0 to 1.");
  if (const auto fault = other_convention(list)) return audit.refuse("misplaced boxes", clipped_.count(), *fault);

  warn_of_mended_boxes(list, clipped_, without_area_, audit);
}

}  // namespace snugnet
