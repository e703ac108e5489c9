#include "train/checkpoints.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/bytes.hpp"

namespace snugnet {
namespace {

std::string up_to_first_dot(const Path& file) {
  const std::string name = file.filename().string();
  return name.substr(0, name.find('.', 1));
}

}  // namespace

Checkpoints::Checkpoints(Path folder, const Path& model_file, const DataFile& data, const Recipe& recipe,
                         int64_t training_images, bool validates)
    : folder_(std::move(folder)),
      base_(up_to_first_dot(model_file)),
      iterations_(recipe.schedule.iterations),
      burn_in_(recipe.schedule.burn_in),
      numbered_every_(data.save_every.value_or(iterations_ < 10000 ? 1000 : 10000)),
      last_every_(data.save_last_every.value_or(100)),
      validate_every_(validates ? std::max<int64_t>(100, 4 * training_images / recipe.batch()) : 0) {}

Path Checkpoints::file(std::string_view tag) const { return folder_ / fmt::format("{}_{}.weights", base_, tag); }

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

std::vector<Path> Checkpoints::files_due(int64_t iteration) const {
  std::vector<Path> files;
  if (iteration % numbered_every_ == 0) files.push_back(file(std::to_string(iteration)));
  // "final" before "last": a run that is stopped between the two can then still be resumed.
  if (iteration == iterations_) files.push_back(file("final"));
  if (iteration == iterations_ || iteration % last_every_ == 0) files.push_back(file("last"));
  return files;
}

}  // namespace snugnet
