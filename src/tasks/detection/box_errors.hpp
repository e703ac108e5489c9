#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/image_set.hpp"
#include "tasks/analysis.hpp"
#include "tasks/detection/annotation.hpp"

namespace snugnet {

/// A detector's errors at one threshold: which class it takes for which, and the images with the most errors.
/// Boxes are matched as for mAP, so the confusion matrix adds up to the counts of each class. Only then is a false box
/// paired with a missed object of another class.
class BoxErrors {
 public:
  BoxErrors(float threshold, float least_iou) : threshold_(threshold), least_iou_(least_iou) {}

  /// The detections come with the most confident first.
  void add_image(int64_t index, std::span<const Detection> detections, std::span<const Annotation> ground_truth);

  /// Without curves. It reads the worst images again.
  ErrorAnalysis analysis(const ImageSet& images, std::span<const std::string> names) const;

  /// One image's boxes by their fates. Objects have a confidence of 1.
  struct Fates {
    std::vector<Detection> right, wrong;             // detections
    std::vector<Detection> found, missed, unscored;  // objects
  };

 private:
  void count_confusions(const Fates& fates);

  float threshold_, least_iou_;
  ConfusionMatrix confusions_;
  WorstFew<Fates> worst_{marked_pictures};
};

}  // namespace snugnet
