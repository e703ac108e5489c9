#pragma once

#include "data/audit.hpp"
#include "data/image_set.hpp"

namespace snugnet {

/// The images of one of DeepPose's CSV files, and their joints.
class JointSet final : public ImageFiles {
 public:
  /// An image lies in images/ beside the file, or else relative to it. A faulty line is left out. If the header
  /// names the joints, they count as in `known_names`.
  JointSet(const Path& csv, int64_t joints, const Audit& audit, std::span<const std::string> known_names = {});

  /// Empty unless the header names them.
  const std::vector<std::string>& joint_names() const { return names_; }
  std::optional<std::string> misfit(int64_t index, Size size) const override;

  int64_t joint_count() const { return count_; }
  /// In pixels of the image. One that is not known is NaN; at least one is known.
  std::vector<Point> joints(int64_t index) const { return joints_.read(first_number(index) * count_, count_); }

 private:
  int64_t count_;
  std::vector<std::string> names_;
  SpilledList<Point> joints_;
  SpilledList<int> lines_;
};

}  // namespace snugnet
