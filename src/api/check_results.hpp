#pragma once

#include "api/results.hpp"
#include "base/fault.hpp"

namespace snugnet {

/// Of the images and targets that have no fault.
struct SetSummary {
  std::string name;  // "training" or "validation"
  int64_t images = 0;
  std::vector<int64_t> counts;           // each class's boxes or images, or how often each joint is known
  int64_t background_images = 0;         // a detector's, without a box
  int64_t most_boxes = 0;                // in one image
  std::array<int64_t, 2> smallest = {};  // width and height of the image with the fewest pixels
  std::array<int64_t, 2> largest = {};
  int64_t turned_images = 0;  // that have an EXIF orientation
};

struct CheckResult {
  std::vector<Fault> faults;  // each would keep train() from starting
  bool only_memory_lacks = false;
  std::vector<std::string> warnings;
  std::vector<std::string> notes;  // what the run would start from

  // As far as the faults allow.
  std::string answers;  // as answers_of()
  std::vector<std::string> names;
  std::vector<SetSummary> sets;
  std::optional<PlanResult> plan;
  int64_t iterations = 0;  // that are ahead
  double epochs = 0;
  std::string targets;        // what SetSummary::counts add up to, such as "boxes" or "known joints"
  bool counts_boxes = false;  // whether SetSummary::background_images and most_boxes apply
};

struct Diagnosis {
  enum class Status : uint8_t { ok, warning, failed };

  std::string topic;  // such as "driver" or "cuda:0 step"
  Status status = Status::ok;
  std::string finding;
  std::string mend;  // unless it is ok
};

struct DoctorResult {
  std::vector<Diagnosis> checks;
  bool ok = true;  // none has failed
};

}  // namespace snugnet
