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
};

struct PredictResult {
  std::vector<ImageResult> images;
};

}  // namespace snugnet
