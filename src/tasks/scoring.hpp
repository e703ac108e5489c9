#pragma once

#include <cstdint>

namespace snugnet {

/// Each task reads the fields that apply to it.
struct Scoring {
  float threshold = 0.25F;  // these four as in EvalRequest
  float iou_threshold = 0.5F;
  int64_t recall_points = 0;
  bool counts_absent_classes = false;
  bool votes = true;      // test-time augmentation, if the model has any
  bool analyses = false;  // also fill EvalResult::analysis, for a page
};

}  // namespace snugnet
