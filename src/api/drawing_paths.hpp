#pragma once

#include <unordered_map>

#include "api/sources.hpp"
#include "graph/shape.hpp"
#include "train/protected_files.hpp"

namespace snugnet {

/// Names the drawings of predict(): in a folder all differently, or else all as the one picture or video. Not public.
class DrawingPaths {
 public:
  /// Where the command draws unless it is told otherwise.
  static constexpr const char* usual_folder = "predictions";

  /// Throws InputError, before anything is drawn, if a drawing would replace one of the sources or the `inputs`.
  DrawingPaths(const PredictRequest& request, const Sources& sources, ProtectedFiles inputs, std::string_view suffix,
               Warn warn);

  Path for_image(const Source& image, Size size);
  Path for_video(const Source& video);

  /// Whether an earlier job drew this file, by its name and its place: in `out`, or in a folder of the usual name.
  static bool is_drawing(const Path& file, const std::optional<Path>& out);

 private:
  void check_kind(int64_t images, int64_t videos) const;
  void check_inputs(const Sources& sources);
  void protect(const Path& input);
  Path claim(const Source& source, std::string_view ending);
  Path unused_name(const Source& source, std::string_view ending);

  Path out_;
  std::string_view suffix_;
  Warn warn_;
  bool is_picture_;
  bool is_video_;
  ProtectedFiles inputs_;
  bool protects_all_ = true;
  std::unordered_map<size_t, int> uses_;  // of each name, by its hash. A collision only adds a number to a name
};

}  // namespace snugnet
