#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "api/eval_results.hpp"

namespace snugnet {

/// How one class fared, in boxes or in images.
struct ClassCounts {
  int64_t truths = 0;
  int64_t true_positives = 0;
  int64_t false_positives = 0;

  double precision() const { return ratio(true_positives, true_positives + false_positives); }
  double recall() const { return ratio(true_positives, truths); }
  double f1() const { return ratio(2 * true_positives, truths + true_positives + false_positives); }

  ClassResult as_result(std::string name) const {
    return {.name = std::move(name),
            .truths = truths,
            .true_positives = true_positives,
            .false_positives = false_positives,
            .precision = precision(),
            .recall = recall(),
            .f1 = f1()};
  }

 private:
  static double ratio(int64_t part, int64_t whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
  }
};

}  // namespace snugnet
