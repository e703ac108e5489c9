#include "tasks/detection/layouts/coco_file.hpp"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/chunks.hpp"
#include "base/encoding.hpp"
#include "tasks/detection/layouts/class_table.hpp"

namespace snugnet {
namespace {

/// Gives RapidJSON a file's text, through the functions that it names, and knows the line.
class JsonStream {
 public:
  using Ch = char;

  explicit JsonStream(const Path& file) : file_(file), text_(file, "COCO JSON") {
    refill();
    while (rest_.starts_with("\xEF\xBB\xBF")) Take(), Take(), Take();
  }

  char Peek() const { return rest_.empty() ? '\0' : rest_.front(); }
  char Take() {
    if (rest_.empty()) return '\0';
    const char taken = rest_.front();
    line_ += taken == '\n' && line_ < INT32_MAX ? 1 : 0;
    rest_.remove_prefix(1);
    if (rest_.empty()) refill();
    return taken;
  }
  size_t Tell() const { return read_ - rest_.size(); }

  // For parsing in place, which is never asked for.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*character*/) {}
  static size_t PutEnd(char* /*begin*/) { return 0; }

  Location where() const { return {file_.string(), line_}; }
  int line() const { return line_; }
  void end_token() { token_start_ = read_; }

 private:
  void refill() {
    rest_ = text_.next();
    read_ += std::ssize(rest_);
    if (read_ - token_start_ <= most_json_token_bytes) return;
    throw InputError(where(), "a value is longer than the limit of " + format_bytes(most_json_token_bytes),
                     "Check the path.");
  }

  Path file_;
  TextChunks text_;
  std::string_view rest_;
  Bytes read_ = 0, token_start_ = 0;
  int line_ = 1;
};

/// One entry of `images`, `annotations` or `categories`, with its values as they were written.
class CocoEntry {
 public:
  enum Field : uint8_t {
    id,
    file_name,
    width,
    height,
    image_id,
    category_id,
    iscrowd,
    name,
    supercategory,
    bbox,
    segmentation,
    other
  };

  static Field field_named(std::string_view key) { return Field(std::ranges::find(keys, key) - keys.begin()); }

  void begin(std::string_view list, const Location& where) {
    for (std::string& value : values_) value.clear();
    list_ = list;
    where_ = where;
    ++count_;
  }
  void begin_list() { count_ = 0; }

  /// The numbers of a list are joined by blanks.
  void add(Field field, std::string_view value, bool is_listed) {
    if (is_listed && !values_[field].empty()) values_[field] += ' ';
    values_[field] += value;
  }

  CocoFile::Image image() const {
    const auto side = [&](Field field) {
      return static_cast<int64_t>(std::clamp<double>(parse_real(values_[field]).value_or(0), 0, INT32_MAX));
    };
    require_utf8(text(file_name), where_);
    return {hashed(id), text(file_name), {side(height), side(width)}, where_.line};
  }

  CocoFile::Object object() const {
    return {hashed(image_id), whole(category_id), edges(), where_.line, is_among(values_[iscrowd], "1 1.0 true")};
  }

  CocoFile::Category category() const {
    return {whole(id), class_name(text(name), where_), whole(id) == 0 && values_[supercategory] == "none", where_.line};
  }

 private:
  static constexpr std::array<std::string_view, other> keys = {
      "id",      "file_name", "width",         "height", "image_id",    "category_id",
      "iscrowd", "name",      "supercategory", "bbox",   "segmentation"};

  InputError fault(std::string_view cause, std::string_view mend) const {
    return {where_, fmt::format("entry {} of `{}` {}", count_, list_, cause), mend};
  }

  const std::string& text(Field field) const {
    if (!values_[field].empty()) return values_[field];
    throw fault(fmt::format("has no `{}`", keys[field]), "Add it, or export the data set again as COCO for detection.");
  }

  /// pandas writes 7.0 for 7.
  std::optional<int64_t> as_whole(Field field) const {
    if (const auto exact = parse_integer(text(field))) return exact;
    const auto real = parse_real(text(field));
    return real && *real == std::floor(*real) && std::abs(*real) < 1e15 ? std::optional(static_cast<int64_t>(*real))
                                                                        : std::nullopt;
  }

  int64_t whole(Field field) const {
    if (const auto value = as_whole(field)) return *value;
    throw fault(fmt::format("has {} as its `{}`", excerpt(text(field)), keys[field]), "Write a whole number.");
  }

  CocoFile::ImageId hashed(Field field) const {
    const auto number = as_whole(field);
    return number ? static_cast<uint64_t>(*number) : std::hash<std::string>()(text(field));
  }

  std::vector<double> numbers(Field field) const {
    std::vector<double> all;
    for (const std::string_view written : split(values_[field], " ")) {
      const auto number = parse_real(written);
      if (!number || std::abs(*number) > INT32_MAX)
        throw fault(fmt::format("has {} in its `{}`", excerpt(written), keys[field]), "Write numbers of pixels.");
      all.push_back(*number);
    }
    return all;
  }

  Edges edges() const {
    if (values_[bbox].empty() && !values_[segmentation].empty()) return extent(numbers(segmentation));
    text(bbox);
    const std::vector<double> box = numbers(bbox);
    if (box.size() != 4)
      throw fault(fmt::format("has {} numbers in its `bbox`", box.size()), "Write left, top, width and height.");
    // Some tools keep the sign of a box that was drawn from its far corner.
    return extent({box[0], box[1], box[0] + box[2], box[1] + box[3]});
  }

  static Edges extent(const std::vector<double>& points) {
    if (points.size() < 2) return {};
    Edges all = {points[0], points[1], points[0], points[1]};
    for (size_t at = 2; at + 1 < points.size(); at += 2) {
      all = {std::min(all.left, points[at]), std::min(all.top, points[at + 1]), std::max(all.right, points[at]),
             std::max(all.bottom, points[at + 1])};
    }
    return all;
  }

  std::array<std::string, other> values_;
  std::string_view list_;
  Location where_;
  int64_t count_ = 0;
};

class CocoHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, CocoHandler> {
 public:
  CocoHandler(JsonStream& stream, const Audit& audit) : stream_(stream), audit_(audit) {}

  bool StartObject() {
    enter();
    if (depth_ == entry_depth && !list_.empty()) entry_.begin(list_, stream_.where());
    if (depth_ > entry_depth) field_ = CocoEntry::other;  // such as a run-length mask
    return true;
  }

  bool EndObject(unsigned /*members*/) {
    if (depth_-- != entry_depth || list_.empty()) return true;
    if (list_ == "images") file.images.push_back(entry_.image());
    if (list_ == "categories") file.categories.push_back(entry_.category());
    if (list_ == "annotations") file.objects.push_back(entry_.object());
    if (++entries_ % (1 << 14) == 0) audit_.progress("reading " + stream_.where().file, entries_);
    field_ = CocoEntry::other;
    return true;
  }

  bool StartArray() {
    if (depth_ == 0) {
      throw InputError(stream_.where(),
                       "this is a list, as of detections or of Label Studio's tasks, and no COCO data set",
                       "Export the labels as COCO, which has `images`, `annotations` and `categories`.");
    }
    enter();
    return true;
  }

  bool EndArray(unsigned /*elements*/) {
    --depth_;
    return true;
  }

  bool Key(const char* text, unsigned length, bool /*copy*/) {
    static constexpr std::string_view lists[] = {"images", "annotations", "categories"};
    const std::string_view key(text, length);
    if (depth_ == 1) {
      const auto* known = std::ranges::find(lists, key);
      list_ = known == std::end(lists) ? "" : *known;
      entry_.begin_list();
    }
    field_ = depth_ == entry_depth && !list_.empty() ? CocoEntry::field_named(key) : CocoEntry::other;
    return true;
  }

  // Numbers come as text too, so that those of polygons need not be converted.
  bool String(const char* text, unsigned length, bool /*copy*/) {
    stream_.end_token();
    if (field_ != CocoEntry::other) entry_.add(field_, {text, length}, depth_ > entry_depth);
    return true;
  }
  bool Bool(bool value) { return !value || String("true", 4, true); }

  CocoFile file;

 private:
  static constexpr int entry_depth = 3;  // the file, a list, and then its entries

  void enter() {
    if (++depth_ <= most_json_depth) return;
    throw InputError(stream_.where(), fmt::format("it is nested more than {} deep", most_json_depth),
                     "Check the path.");
  }

  JsonStream& stream_;
  const Audit& audit_;
  int depth_ = 0;
  std::string_view list_;
  CocoEntry entry_;
  CocoEntry::Field field_ = CocoEntry::other;
  int64_t entries_ = 0;
};

}  // namespace

CocoFile read_coco_file(const Path& file, const Audit& audit) {
  // Python writes NaN, and people leave commas and comments.
  constexpr unsigned flags = rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag |
                             rapidjson::kParseTrailingCommasFlag | rapidjson::kParseCommentsFlag;
  JsonStream stream(file);
  CocoHandler handler(stream, audit);
  if (const rapidjson::ParseResult parsed = rapidjson::Reader().Parse<flags>(stream, handler); parsed.IsError()) {
    const bool cut_short = stream.Peek() == '\0';
    throw InputError(stream.where(),
                     cut_short ? "the JSON is cut short"
                               : fmt::format("this is not valid JSON at byte {}. {}",
                                             with_thousands(static_cast<int64_t>(parsed.Offset())),
                                             rapidjson::GetParseError_En(parsed.Code())),
                     cut_short ? "Download or export it again." : "Correct it, or export it again.");
  }
  if (!handler.file.images.empty() && !handler.file.categories.empty()) return std::move(handler.file);
  throw InputError({file.string()},
                   fmt::format("it lists no `{}`", handler.file.images.empty() ? "images" : "categories"),
                   "Export the labels as COCO, which has `images`, `annotations` and `categories`.");
}

}  // namespace snugnet
