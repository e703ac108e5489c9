#pragma once

#include <map>
#include <string>

#include "api/results.hpp"
#include "report/image_ids.hpp"

// Results in the words of AlexeyAB's Darknet, blank for blank, since other people's scripts parse them.

namespace snugnet::darknet {

std::string detector_iteration(const Progress& progress);
std::string classifier_iteration(const Progress& progress);

std::string map_report(const EvalResult& result, float threshold, int64_t recall_points);
/// What training prints after that report.
std::string map_in_training(const EvalResult& result, bool is_best);
/// What it prints before each later iteration.
std::string last_accuracy(const EvalResult& result, double best);
std::string top_report(const EvalResult& result);

/// An image's objects from left to right, or its classes.
std::string prediction(const ImageResult& image, double seconds, bool with_boxes);
/// A frame's objects, as `detector demo` lists them, with the rate of this frame and of all so far.
std::string demo_frame(const ImageResult& frame, double rate, double average_rate, bool with_boxes);
/// An element of the list that `-out` writes. Frames count from 1.
std::string frame_as_json(const ImageResult& image, int64_t frame);
/// A label file.
std::string labels(const ImageResult& image);

/// The files of `detector valid`, as they grow.
class ResultFiles {
 public:
  /// `format` is the .data file's `eval`, and `prefix` may be empty. Throws InputError for a format that is not known.
  ResultFiles(const std::string& format, const std::string& prefix, const std::vector<std::string>& names,
              ImageIds ids);

  void add(const ImageResult& image);
  /// By name.
  std::map<std::string, std::string> contents() const;

 private:
  bool coco_;
  size_t classes_;
  ImageIds ids_;
  std::vector<std::pair<std::string, std::string>> files_;  // one, or one for each class
};

/// `in_cells` keeps the fractions that a [region]'s anchors need.
std::string anchor_list(const AnchorResult& result, bool in_cells);
std::string class_counters(const AnchorResult& result);
std::string anchor_report(const AnchorResult& result, bool in_cells);

}  // namespace snugnet::darknet
