#include "train/checkpoints.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "train/saved_states.hpp"

namespace snugnet {

Checkpoints::Checkpoints(const DataFile& data, const Recipe& recipe, int64_t training_images, bool validates)
    : iterations_(recipe.schedule.iterations),
      burn_in_(recipe.schedule.burn_in),
      numbered_every_(data.save_every.value_or(iterations_ < 10000 ? 1000 : 10000)),
      last_every_(data.save_last_every.value_or(
          std::max<int64_t>(100, recipe.schedule.epochs > 0 ? training_images / recipe.batch() : 0))),
      validate_every_(
          validates ? std::max<int64_t>(100, recipe.schedule.validation_epochs * training_images / recipe.batch()) : 0),
      averaged_from_(recipe.optimiser.ema_decay > 0 ? std::optional(recipe.ema_start()) : std::nullopt),
      state_vectors_(recipe.optimiser.kept_vectors()) {}

int64_t Checkpoints::next_stop(int64_t iteration) const {
  int64_t stop = iterations_;
  for (const int64_t period : {numbered_every_, last_every_, validate_every_}) {
    if (period > 0) stop = std::min(stop, round_up(iteration + 1, period));
  }
  return stop;
}

bool Checkpoints::validation_due(int64_t iteration) const {
  return validate_every_ > 0 &&
         (iteration == iterations_ || (iteration >= burn_in_ && iteration % validate_every_ == 0));
}

std::vector<std::string> Checkpoints::tags_due(int64_t iteration) const {
  std::vector<std::string> tags;
  if (iteration % numbered_every_ == 0) tags.push_back(std::to_string(iteration));
  if (iteration == iterations_) tags.emplace_back("final");
  return tags;
}

bool Checkpoints::last_due(int64_t iteration) const { return iteration == iterations_ || iteration % last_every_ == 0; }

bool Checkpoints::anything_due(int64_t iteration) const {
  return last_due(iteration) || validation_due(iteration) || !tags_due(iteration).empty();
}

void Checkpoints::check_room(const RunFolder& folder, Bytes weights_bytes, int64_t iterations_done,
                             bool in_place) const {
  constexpr Bytes overhead = 16 << 10;  // a small state, and the ends of two blocks
  const std::optional<Bytes> free = folder.free_bytes();
  if (!free) return;  // some mounted drives do not say

  // A file that is replaced is first written whole beside the old one.
  const auto is_new = [&](std::string_view tag) { return !in_place || !exists(folder.weights(tag)); };
  int64_t new_files = iterations_ / numbered_every_ - iterations_done / numbered_every_ + 1;
  new_files +=
      is_new("last") + is_new("final") + (validate_every_ > 0 && is_new("best")) + (averaged_from_ && is_new("ema"));
  new_files += int64_t{state_vectors_} * (in_place && exists(state_beside(folder.weights("last"))) ? 1 : 2);

  const Bytes each = weights_bytes + overhead;
  if (*free / each >= new_files) return;
  throw InputError({folder.path().string()},
                   fmt::format("this run needs room for {} checkpoints of {} each, but the disk has only {} free",
                               with_thousands(new_files), format_bytes(each), format_bytes(*free)),
                   "Free some space, name another folder with --out, or raise `saveweights` in the .data file: the "
                   "iterations between numbered checkpoints.");
}

}  // namespace snugnet
