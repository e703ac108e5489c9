#include "tasks/hold_out.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "data/image_marks.hpp"
#include "data/splits.hpp"

namespace snugnet {

bool should_hold_out(const ImageFiles& all, const DataWanted& wanted, const Audit& audit) {
  if (all.size() == 0) return false;
  const Location where = {all.source().string()};
  const bool is_its_data = wanted.trained.is_unrecorded || is_marked_set(all, wanted.trained.image_marks);
  if (is_its_data ? wanted.trained.held_out : wanted.training) return true;
  if (wanted.training) {
    audit.note(located(where, "the run began without holding images out, so it goes on without validation"));
  } else if (is_its_data) {
    audit.warn(located(where, "the weights were trained on these images, so the scores are higher than on new ones"));
  } else {
    audit.note(located(where, "all its images are scored, as no run is known to have trained on them"));
  }
  return false;
}

void report_hold_out(const ImageFiles& all, int64_t held_out, const Audit& audit) {
  const Location where = {all.source().string()};
  if (held_out == 0)
    return audit.warn(
        located(where, "there is no validation set, and its labelled images have too few names to hold some out"));
  audit.note(located(where, fmt::format("there is no validation set, so {} of its {} images are held out: about 1 in "
                                        "{}, chosen by name",
                                        with_thousands(held_out), with_thousands(all.size()), hold_out_one_in)));
}

}  // namespace snugnet
