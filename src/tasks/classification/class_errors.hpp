#pragma once

#include <span>
#include <string>

#include "tasks/analysis.hpp"
#include "tasks/classification/classifier.hpp"

namespace snugnet {

/// A classifier's errors: which class it takes for which, and the images where it is surest of a wrong one.
class ClassErrors {
 public:
  void add_image(int64_t index, int32_t truth, const Guess& first);

  /// It reads the worst images again.
  ErrorAnalysis analysis(const ImageSet& images, std::span<const std::string> names) const;

 private:
  struct Mistake {
    int32_t truth;
    Guess guess;
  };

  ConfusionMatrix confusions_;
  WorstFew<Mistake> worst_{24};
};

}  // namespace snugnet
