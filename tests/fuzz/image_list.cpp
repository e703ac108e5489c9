#include "fuzz/harness.hpp"
#include "tasks/classification/class_set.hpp"
#include "tasks/detection/detection_set.hpp"

namespace snugnet::fuzz::target {

/// A list of images, then the label file of scene.png. The list is read for a classifier, and for a detector.
void image_list(std::string_view input) {
  const std::string_view lines = take_part(input);
  if (may_lead_outside(lines)) return;
  [[maybe_unused]] static const Path images[] = {write_scratch("scene.png", ""),
                                                 write_scratch("images/cat/a dog.jpg", ""),
                                                 write_scratch("labels/cat/a dog.txt", "0 0.5 0.5 0.1 0.1\n")};
  write_scratch("scene.txt", input);
  const Path list = write_scratch("train.txt", lines);

  const std::string labels[] = {"cat", "dog", "scene"};
  accepts([&] {
    require(read_class_list(list, scratch(), labels, ignore_warning)->class_of(0) < 3,
            "an image has one of the labels");
  });
  const DetectionSet set(list, {.classes = 3, .data_folder = scratch()}, ignore_warning);
  for (int64_t index = 0; index < set.size(); ++index) {
    for (const TargetBox& target : set.targets(index)) {
      require(target.class_id >= 0 && target.class_id < 3 && target.box.width > 0 && target.box.height > 0,
              "a box has a class of the model's, and an area");
    }
  }
}

}  // namespace snugnet::fuzz::target
