#include "api/drawing_paths.hpp"

#include <fmt/core.h>

#include "base/output.hpp"
#include "base/text.hpp"
#include "data/folders.hpp"
#include "video/address.hpp"
#include "video/writer.hpp"

namespace snugnet {
namespace {

/// NAME-boxes.jpg, NAME-pose-2.mp4 and the like.
bool is_named_as_drawing(const Path& file) {
  const std::string stem = file.stem();
  std::vector<std::string_view> words = split(stem, "-");
  if (!words.empty() && parse_integer(words.back())) words.pop_back();
  return !words.empty() && is_among(words.back(), "boxes pose") && has_ending(file, ".jpg .png .mp4");
}

bool is_link(const Path& file) {
  std::error_code absent;
  return is_symlink(file, absent) || (is_regular_file(file, absent) && hard_link_count(file, absent) > 1);
}

/// With the folders between the source and the folder in which it was found.
Path stem_of(const Source& source) {
  if (source.path.empty()) return "image";
  if (!video::scheme_of(source.path.native()).empty()) return "stream";
  Path stem = source.path.stem();
  Path folder = source.path.parent_path();
  for (int depth = 0; depth < source.origin.folders; ++depth, folder = folder.parent_path())
    stem = folder.filename() / stem;
  return stem;
}

}  // namespace

DrawingPaths::DrawingPaths(const PredictRequest& request, const Sources& sources, ProtectedFiles inputs,
                           std::string_view suffix, Warn warn)
    : out_(request.out.value_or(usual_folder)),
      suffix_(suffix),
      warn_(std::move(warn)),
      is_picture_(has_ending(out_, ".png .jpg .jpeg")),
      is_video_(has_ending(out_, video::endings) && !is_folder(out_)),
      inputs_(std::move(inputs)) {
  check_kind(sources.size() - sources.videos() + std::ssize(request.pixels), sources.videos());
  check_inputs(sources);
  is_video_ ? video::check_writable(out_) : is_picture_ ? ensure_writable_file(out_) : ensure_writable_folder(out_);
}

void DrawingPaths::check_kind(int64_t images, int64_t videos) const {
  const auto refuse = [&](const std::string& cause, std::string_view mend) {
    throw InputError({out_.string()}, cause, fmt::format("Give --out a folder{}.", mend));
  };
  if (is_picture_ && videos > 0) refuse("a picture cannot hold a video", ", or a name that ends in .mp4");
  if (is_picture_ && images > 1) refuse(fmt::format("one picture cannot hold {} images", images), "");
  if (is_video_ && (videos != 1 || images > 0)) refuse("a video holds the drawing of one video, and nothing else", "");
}

void DrawingPaths::check_inputs(const Sources& sources) {
  const auto for_each_drawing = [&](const auto& visit) {
    sources.for_each([&](const Source& each) { visit(unused_name(each, each.origin.is_video ? ".mp4" : ".jpg")); });
    uses_.clear();
  };
  // Without links, a drawing can land only on what is named like one. So the rest need not be remembered.
  protects_all_ = is_picture_ || is_video_;
  for_each_drawing([&](const Path& drawing) { protects_all_ = protects_all_ || is_link(drawing); });
  sources.for_each([&](const Source& source) { protect(source.path); });
  for_each_drawing([&](const Path& drawing) { inputs_.check(drawing, "a drawing"); });
}

void DrawingPaths::protect(const Path& input) {
  if (protects_all_ || is_named_as_drawing(input) || is_link(input)) inputs_.add(input);
}

Path DrawingPaths::for_image(const Source& image, Size size) {
  const bool too_large = !fits_jpeg(size) && !has_ending(out_, ".png");
  const std::string cause = fmt::format("a JPEG cannot hold a drawing of {} x {} pixels", size.width, size.height);
  if (too_large && is_picture_) throw InputError({image.path.string()}, cause, "Give --out a name that ends in .png.");
  if (too_large) warn_(located({image.path.string()}, cause + ", so it is a PNG"));
  return claim(image, too_large ? ".png" : ".jpg");
}

Path DrawingPaths::for_video(const Source& video) { return claim(video, ".mp4"); }

Path DrawingPaths::claim(const Source& source, std::string_view ending) {
  Path drawing = unused_name(source, ending);
  protect(source.path);
  inputs_.check(drawing, "a drawing");
  if (source.origin.folders > 0 && drawing != out_) ensure_writable_folder(drawing.parent_path());
  return drawing;
}

Path DrawingPaths::unused_name(const Source& source, std::string_view ending) {
  if (is_picture_ || is_video_) return out_;
  const std::string name = fmt::format("{}-{}", stem_of(source).string(), suffix_);
  // Some file systems take A.jpg for a.jpg.
  const int copy = ++uses_[std::hash<std::string>()(lower_case(name) + std::string(ending))];
  return out_ / (copy == 1 ? fmt::format("{}{}", name, ending) : fmt::format("{}-{}{}", name, copy, ending));
}

bool DrawingPaths::is_drawing(const Path& file, const std::optional<Path>& out) {
  std::error_code absent;
  if (out && file.filename() == out->filename() && equivalent(file, *out, absent)) return true;
  if (!is_named_as_drawing(file)) return false;
  for (Path above = canonical(file, absent); above.has_relative_path(); above = above.parent_path()) {
    if (above.filename() == usual_folder || (out && equivalent(above, *out, absent))) return true;
  }
  return false;
}

}  // namespace snugnet
