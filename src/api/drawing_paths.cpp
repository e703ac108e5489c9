#include "api/drawing_paths.hpp"

#include <fmt/core.h>

#include "base/output.hpp"
#include "base/text.hpp"
#include "image/image.hpp"

namespace snugnet {

DrawingPaths::DrawingPaths(const PredictRequest& request, Path out, std::string_view suffix, Warn warn)
    : out_(std::move(out)),
      suffix_(suffix),
      warn_(std::move(warn)),
      is_picture_(is_among(lower_case(out_.extension().string()), ".png .jpg .jpeg")),
      inputs_({request.model, request.weights, request.names}) {
  if (const size_t images = request.images.size() + request.pixels.size(); is_picture_ && images > 1) {
    throw InputError({out_.string()}, fmt::format("one picture cannot hold {} images", images), "Give --out a folder.");
  }
  inputs_.add_data(request.data);
  for (const Path& image : request.images) inputs_.add(image);
  for (const Path& image : request.images) inputs_.check(unused_name(image, ".jpg"), "a drawing");
  taken_.clear();
  is_picture_ ? ensure_writable_file(out_) : ensure_writable_folder(out_);
}

Path DrawingPaths::next(const Path& image, Size size) {
  const bool too_large = !fits_jpeg(size) && lower_case(out_.extension().string()) != ".png";
  const std::string cause = fmt::format("a JPEG cannot hold a drawing of {} x {} pixels", size.width, size.height);
  if (too_large && is_picture_) throw InputError({image.string()}, cause, "Give --out a name that ends in .png.");
  if (too_large) warn_(located({image.string()}, cause + ", so it is a PNG"));
  Path drawing = unused_name(image, too_large ? ".png" : ".jpg");
  inputs_.add(image);
  inputs_.check(drawing, "a drawing");
  return drawing;
}

Path DrawingPaths::unused_name(const Path& image, std::string_view ending) {
  if (is_picture_) return out_;
  const std::string stem = image.empty() ? "image" : image.stem().string();
  Path path = out_ / fmt::format("{}-{}{}", stem, suffix_, ending);
  for (int copy = 2; !taken_.insert(path).second; ++copy)
    path = out_ / fmt::format("{}-{}-{}{}", stem, suffix_, copy, ending);
  return path;
}

}  // namespace snugnet
