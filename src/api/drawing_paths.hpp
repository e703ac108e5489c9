#pragma once

#include "api/snugnet.hpp"
#include "graph/shape.hpp"
#include "train/protected_files.hpp"

namespace snugnet {

/// Names the drawings of predict(): in a folder all differently, or else all as the one picture. Not public.
class DrawingPaths {
 public:
  /// Throws InputError, before anything is drawn, if a drawing would replace one of the request's files.
  DrawingPaths(const PredictRequest& request, Path out, std::string_view suffix, Warn warn);

  Path next(const Path& image, Size size);

 private:
  Path unused_name(const Path& image, std::string_view ending);

  Path out_;
  std::string_view suffix_;
  Warn warn_;
  bool is_picture_;
  ProtectedFiles inputs_;
  std::set<Path> taken_;
};

}  // namespace snugnet
