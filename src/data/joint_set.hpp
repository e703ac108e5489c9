#pragma once

#include "data/image_set.hpp"

namespace snugnet {

/// The images of one of DeepPose's CSV files, and their joints.
class JointSet final : public ImageFiles {
 public:
  /// An image lies in images/ beside the file, or else relative to it. A faulty line is left out.
  JointSet(const Path& csv, int64_t joints, const Audit& audit);

  int64_t joint_count() const { return count_; }
  /// In pixels of the image. One that is not known is NaN; at least one is known.
  std::vector<Point> joints(int64_t index) const { return joints_.read(first_number(index) * count_, count_); }

 private:
  int64_t count_;
  SpilledList<Point> joints_;
};

}  // namespace snugnet
