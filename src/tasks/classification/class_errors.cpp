#include "tasks/classification/class_errors.hpp"

#include <fmt/core.h>

namespace snugnet {

void ClassErrors::add_image(int64_t index, int32_t truth, const Guess& first) {
  confusions_.add(truth, first.class_id);
  // A wrong guess is bad even with no probability at all, as a diverged network gives it.
  if (first.class_id != truth) worst_.offer(1.0 + first.probability, index, {truth, first});
}

ErrorAnalysis ClassErrors::analysis(const ImageSet& images, std::span<const std::string> names) const {
  constexpr int64_t longest_side = 256;
  ErrorAnalysis result = {.confusions = confusions_.entries(),
                          .worst_rule = "Those where the model is surest of a wrong class. Wrong labels turn up here."};
  for (const auto& [badness, index, mistake] : worst_.entries()) {
    const std::string remark = fmt::format("{}, taken for {} ({:.0f}\u00A0%)", names[mistake.truth],
                                           names[mistake.guess.class_id], 100 * mistake.guess.probability);
    result.worst_images.push_back(
        worst_image(images.name(index), remark, thumbnail(images.read(index, 3), longest_side)));
  }
  return result;
}

}  // namespace snugnet
