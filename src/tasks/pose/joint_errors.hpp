#pragma once

#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "tasks/analysis.hpp"
#include "tasks/pose/joint_set.hpp"
#include "tasks/pose/skeleton.hpp"

namespace snugnet {

inline double distance(Point a, Point b) { return std::hypot(a.x - b.x, a.y - b.y); }

/// The longer side of the box round the known joints, against which PCK measures errors.
double size_of_pose(std::span<const Point> joints);

/// A pose model's errors: each joint's PCK at every tolerance, and the images that it gets most wrong.
class JointErrors {
 public:
  explicit JointErrors(int64_t joints) : histograms_(joints) {}

  void add_image(int64_t index, std::span<const Point> predicted, std::span<const Point> ground_truth);

  /// It reads the worst images again.
  ErrorAnalysis analysis(const JointSet& set, Limbs limbs) const;

 private:
  static constexpr int tolerances = 51;

  /// For each joint, by the first tolerance that its error is within. The last count is of those beyond all.
  std::vector<std::array<int64_t, tolerances + 1>> histograms_;
  WorstFew<std::vector<Point>> worst_{marked_pictures};
};

}  // namespace snugnet
