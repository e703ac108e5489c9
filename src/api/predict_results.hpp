#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace snugnet {

struct DetectedObject {
  int class_id = 0;
  std::string name;
  float confidence = 0;
  std::array<float, 4> box = {};  // centre x, centre y, width, height, as fractions of the image
};

struct LikelyClass {
  int class_id = 0;
  std::string name;
  float confidence = 0;
};

/// It has objects, or classes, or joints, as the model gives them.
struct ImageResult {
  std::filesystem::path path;
  std::optional<std::filesystem::path> drawing;
  std::vector<DetectedObject> objects;       // the most confident first
  std::vector<LikelyClass> classes;          // likewise
  std::vector<std::array<float, 2>> joints;  // x and y, as fractions of the image
  int64_t width = 0;
  int64_t height = 0;
  std::optional<int64_t> frame;  // in a video, from 0. `path` and `drawing` are then videos
  double time = 0;               // of that frame, in seconds from the video's start
  int64_t input = 0;             // the place, among the request's `images` and then `pixels`, of what it came from
};

struct VideoResult {
  std::filesystem::path path;  // of a stream, its URL without password and parameters
  int64_t frames = 0;
  std::optional<std::filesystem::path> drawing;
};

/// What could not be read, or not to its end.
struct SkippedInput {
  std::filesystem::path path;
  std::string error;
  bool named = false;  // by the request itself, and not found through a folder, a list or a glob
};

struct PredictResult {
  std::vector<ImageResult> images;  // and frames
  std::vector<VideoResult> videos;
  std::vector<SkippedInput> skipped;
  bool stopped = false;
};

/// Of the frames of one video, or else of all the images.
struct PredictProgress {
  std::filesystem::path video;
  int64_t done = 0;
  int64_t total = 0;   // 0 if it is not known. A video's is what it claims
  double seconds = 0;  // that those have taken
};

}  // namespace snugnet
