#pragma once

#include <string>
#include <vector>

#include "image/image.hpp"

namespace snugnet {

/// A picture of a run's loss, on a logarithmic scale, and of its validation scores.
class LossChart {
 public:
  /// `score_name` is such as "mAP".
  LossChart(int64_t iterations, std::string score_name);

  void add_loss(int64_t iteration, double loss);
  /// A fraction.
  void add_score(int64_t iteration, double score);

  Image draw() const;

 private:
  /// What falls into about one column of pixels, so that a run of any length takes the same memory.
  struct Column {
    double loss_sum = 0;
    double losses = 0;
    double score = -1;  // below 0: none
  };

  Column& column_of(int64_t iteration);

  int64_t iterations_;
  std::string score_name_;
  std::vector<Column> columns_;
  int64_t latest_ = 0;
};

}  // namespace snugnet
