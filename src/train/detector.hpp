#pragma once

#include <functional>

#include "base/workers.hpp"
#include "data/detection_set.hpp"
#include "data/image.hpp"
#include "metrics/average_precision.hpp"
#include "runtime/executor.hpp"

namespace snugnet {

/// Finds objects with a step's inference pass, on the weights that are in the arena.
class Detector {
 public:
  /// All the references must outlive the detector.
  Detector(Executor& executor, const Model& model, Workers& workers);

  /// Calls `found` for each of `count` images in order, with boxes as fractions of the image.
  void detect(int64_t count, const std::function<Path(int64_t)>& path_of, float threshold,
              const std::function<void(int64_t, std::vector<Detection>)>& found);

  /// `threshold` affects only the counts of true and false positives.
  DetectionScore score(const DetectionSet& set, float threshold);

  /// The host memory that a detector of this step takes.
  static Bytes staging_bytes(const Step& step) {
    return step.inference.images.extent() + step.inference.boxes.extent();
  }

 private:
  std::vector<Detection> read_boxes(int64_t image, float threshold, const Box& placement) const;

  Executor& executor_;
  const Model& model_;
  Workers& workers_;
  const InferencePass& pass_;
  Memory images_;
  Memory boxes_;
};

}  // namespace snugnet
