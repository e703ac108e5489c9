#include <algorithm>
#include <cmath>

#include "fuzz/harness.hpp"
#include "tasks/pose/joint_set.hpp"

namespace snugnet::fuzz::target {

/// One of DeepPose's CSV files, for a model of two joints.
void joints(std::string_view input) {
  if (may_lead_outside(input)) return;
  [[maybe_unused]] static const Path image = write_scratch("images/scene.png", "");
  const JointSet set(write_scratch("joints.csv", input), 2, ignore_warning);
  for (int64_t index = 0; index < set.size(); ++index) {
    const auto is_known = [](Point joint) { return std::isfinite(joint.x) && std::isfinite(joint.y); };
    require(std::ranges::any_of(set.joints(index), is_known), "each image has a joint that is known");
  }
}

}  // namespace snugnet::fuzz::target
