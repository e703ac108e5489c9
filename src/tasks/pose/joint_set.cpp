#include "tasks/pose/joint_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/csv.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "data/image_list.hpp"
#include "data/tally.hpp"
#include "data/written_path.hpp"
#include "tasks/pose/joint_columns.hpp"

namespace snugnet {
namespace {

constexpr float unknown_mark = -1;  // DeepPose's

/// With decimal commas a line has as many commas as separators, so the comma comes last.
char separator_of(std::string_view line) {
  for (const char separator : {'\t', ';'}) {
    if (csv_fields(line, separator).size() > 2) return separator;
  }
  return ',';
}

/// NaN where the field says that it is not known.
std::optional<float> coordinate_of(std::string field) {
  const std::string word = lower_case(field);
  if (word.empty() || word == "nan" || word == "na" || word == "n/a") return NAN;
  std::ranges::replace(field, ',', '.');
  const std::optional<double> number = parse_real(field);
  if (!number || std::abs(*number) > 1e7) return std::nullopt;
  return *number == unknown_mark ? NAN : static_cast<float>(*number);
}

/// Follows the lines of one file, and gathers what is wrong into one report.
class RowReader {
 public:
  struct Row {
    Path image;
    std::vector<Point> joints;
    int line;
  };

  RowReader(const Path& csv, int64_t joints, std::span<const std::string> known_names, const Audit& audit)
      : where_{csv.string()}, folder_(csv.parent_path()), joints_(joints), known_names_(known_names), audit_(audit) {}

  std::vector<std::string> joint_names() const { return columns_ ? columns_->names : std::vector<std::string>(); }

  std::optional<Row> read(std::string_view line) {
    ++where_.line;
    if (split(line, ",;\t").empty() || trim(line).starts_with('#') || trim(line).starts_with("sep="))
      return std::nullopt;
    require_utf8(line, where_);
    const bool is_first = separator_ == 0;
    if (is_first) separator_ = separator_of(line);
    std::vector<std::string> fields = csv_fields(line, separator_);
    if (is_first && !locate(fields.front()).path() && is_header(fields)) {
      columns_ = read_joint_columns(fields, known_names_, where_);
      header_size_ = fields.size();
      return std::nullopt;
    }
    if (columns_ && !put_in_order(fields))
      return note(faults_, fmt::format("it has {} fields, but the header has {}", fields.size(), header_size_));
    while (std::ssize(fields) > 1 + 2 * joints_ && fields.back().empty()) fields.pop_back();

    std::optional<std::vector<Point>> joints = read_joints(std::span(fields).subspan(1));
    if (!joints) return std::nullopt;
    if (std::ranges::all_of(*joints, [](Point joint) { return std::isnan(joint.x); })) return note(empty_, "");
    const FoundFile found = locate(fields.front());
    const std::optional<Path> image = found.path();
    if (!image) return note(missing_, excerpt(fields.front()) + found.doubt());
    if (found.moved) moved_.add(where_, fields.front(), *image, audit_);
    return Row{*image, std::move(*joints), where_.line};
  }

  void report(int64_t images) const {
    const Location file = {where_.file};
    if (const int64_t count = faults_.count(); count > 0) {
      const bool other_count = !any_fit_ && other_joints_ > 0;
      const std::string mend = other_count
                                   ? fmt::format(
                                         "If the file has {0} joints, pass --set joints={0}. With decimal commas, "
                                         "put semicolons between the fields.",
                                         other_joints_)
                                   : "Write the image's name, then x and y of each joint in pixels, or -1 if unknown.";
      const std::string cause = fmt::format("cannot read {}:{}", counted(count, "line", "lines"), faults_.examples());
      audit_.refuse("malformed joints", count, InputError(file, cause, mend));
    }
    refuse_missing_images(file.file, missing_, images,
                          "Put them in a folder named images beside this file, or write their paths from its folder.",
                          audit_);
    if (any_fit_ && largest_ > 0 && largest_ <= 1.5F) {
      audit_.refuse("malformed joints", images,
                    InputError(file, "the coordinates look like fractions of the image", "Give them in pixels."));
    }
    if (empty_.count() > 0) {
      audit_.warn(fmt::format("{}no joint is known, so {} left out", empty_.first(),
                              counted(empty_.count(), "image is", "images are")));
    }
    if (images + faults_.count() + missing_.count() == 0) {
      throw InputError(file, "it names no image with a joint", "Write each as NAME,x0,y0,x1,y1 and so on.");
    }
  }

 private:
  std::nullopt_t note(Tally& tally, std::string_view finding) const {
    tally.add(where_.line, located(where_, finding));
    return std::nullopt;
  }

  FoundFile locate(const std::string& name) const {
    const Path usual = folder_ / "images" / to_path(name);
    return is_file(usual) ? FoundFile{{usual}} : find_file(name, {folder_, folder_ / "images"});
  }

  /// False if the fields do not match the header's columns.
  bool put_in_order(std::vector<std::string>& fields) const {
    while (fields.size() > header_size_ && fields.back().empty()) fields.pop_back();
    if (fields.size() > header_size_ || fields.size() <= std::ranges::max(columns_->order)) return false;
    std::vector<std::string> ordered;
    for (const size_t column : columns_->order) ordered.push_back(fields[column]);
    fields = std::move(ordered);
    return true;
  }

  /// Its columns have names, or are numbered.
  static bool is_header(const std::vector<std::string>& fields) {
    return fields.size() > 1 && (!coordinate_of(fields[1]) || coordinate_of(fields[0]));
  }

  std::optional<std::vector<Point>> read_joints(std::span<const std::string> fields) {
    if (std::ssize(fields) != 2 * joints_) {
      if (fields.size() % 2 == 0) other_joints_ = std::ssize(fields) / 2;
      return note(faults_, fmt::format("it has {} numbers, but the model's {} joints take {}", fields.size(), joints_,
                                       2 * joints_));
    }
    any_fit_ = true;
    std::vector<Point> joints;
    for (size_t index = 0; index < fields.size(); index += 2) {
      const std::optional<float> x = coordinate_of(fields[index]);
      const std::optional<float> y = coordinate_of(fields[index + 1]);
      if (!x || !y) return note(faults_, excerpt(fields[x ? index + 1 : index]) + " is not a coordinate");
      const bool known = !std::isnan(*x + *y);
      joints.push_back(known ? Point{*x, *y} : Point{NAN, NAN});
      if (known) largest_ = std::max({largest_, *x, *y});
    }
    return joints;
  }

  Location where_;
  Path folder_;
  int64_t joints_;
  std::span<const std::string> known_names_;
  const Audit& audit_;
  char separator_ = 0;
  std::optional<JointColumns> columns_;
  size_t header_size_ = 0;
  MovedImages moved_;
  Tally faults_, missing_, empty_;
  bool any_fit_ = false;
  int64_t other_joints_ = 0;
  float largest_ = 0;
};

}  // namespace

JointSet::JointSet(const Path& csv, int64_t joints, const Audit& audit, std::span<const std::string> known_names)
    : ImageFiles(csv), count_(joints) {
  misfit_words = {"misplaced joints", "the joints lie far outside",
                  "Give them in pixels of the image as it is now, after any scaling or cropping, or -1 if unknown."};
  RowReader reader(csv, joints, known_names, audit);
  int64_t images = 0;
  read_text_in_pieces(csv, "joints file", [&](std::string_view text) {
    for (const std::string_view line : split_lines(text)) {
      const std::optional<RowReader::Row> row = reader.read(line);
      if (!row) continue;
      add(row->image);
      joints_.append(row->joints);
      lines_.push_back(row->line);
      if (++images % reading_batch == 0) audit.progress("reading " + csv.string(), images);
    }
  });
  reader.report(images);
  names_ = reader.joint_names();
}

// A limb may well reach out of the picture, but not most of the body, and not by the picture's own size.
std::optional<std::string> JointSet::misfit(int64_t index, Size size) const {
  const auto width = static_cast<float>(size.width);
  const auto height = static_cast<float>(size.height);
  const auto beyond = [&](Point joint) {
    return std::max({-joint.x, -joint.y, joint.x - width, joint.y - height}) / std::max(width, height);
  };
  std::vector<Point> known = joints(index);
  std::erase_if(known, [](Point joint) { return std::isnan(joint.x); });
  const Point farthest = std::ranges::max(known, {}, beyond);
  const auto outside = std::ranges::count_if(known, [&](Point joint) { return beyond(joint) > 0.1F; });
  if (beyond(farthest) <= 1 && 2 * outside <= std::ssize(known)) return std::nullopt;
  return located({source().string(), lines_.read(first_number(index), 1).front()},
                 fmt::format("a joint is at {}, {}, but {} has {} x {} pixels", farthest.x, farthest.y, name(index),
                             size.width, size.height));
}

}  // namespace snugnet
