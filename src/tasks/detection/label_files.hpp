#pragma once

#include "base/workers.hpp"
#include "data/image_list.hpp"
#include "tasks/detection/detection_set.hpp"
#include "tasks/detection/labels.hpp"

namespace snugnet {

/// What an image without a label file means.
enum class Unlabelled : uint8_t { refused, background, left_out };

/// It is called from many threads.
using FindLabels = std::function<std::optional<Path>(const Path& image)>;

/// Fills a set whose images each have a label file of their own.
class LabelFiles {
 public:
  /// The references must outlive this object.
  LabelFiles(DetectionSet& set, LabelFormat& format, FindLabels find, Unlabelled unlabelled)
      : set_(set), format_(format), find_(std::move(find)), unlabelled_(unlabelled) {}

  void add(std::span<const ListedImage> images);

  /// Of all that was added.
  void report(const Audit& audit) const;

 private:
  DetectionSet& set_;
  LabelFormat& format_;
  FindLabels find_;
  Unlabelled unlabelled_;
  Path working_folder_ = std::filesystem::current_path();
  Workers workers_{reading_threads()};
  Tally missing_;
};

}  // namespace snugnet
