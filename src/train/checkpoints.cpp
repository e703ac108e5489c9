#include "train/checkpoints.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace snugnet {
namespace {

std::string up_to_first_dot(const Path& file) {
  const std::string name = file.filename().string();
  return name.substr(0, name.find('.', 1));
}

Path nearest_that_exists(const Path& folder) {
  std::error_code absent;
  Path nearest = absolute(folder, absent);
  while (nearest.has_relative_path() && !exists(nearest, absent)) nearest = nearest.parent_path();
  return nearest;
}

}  // namespace

Checkpoints::Checkpoints(Path folder, const Path& model_file, const DataFile& data, const Recipe& recipe,
                         int64_t training_images, bool validates)
    : folder_(std::move(folder)),
      base_(up_to_first_dot(model_file)),
      iterations_(recipe.schedule.iterations),
      burn_in_(recipe.schedule.burn_in),
      numbered_every_(data.save_every.value_or(iterations_ < 10000 ? 1000 : 10000)),
      last_every_(data.save_last_every.value_or(
          std::max<int64_t>(100, recipe.schedule.epochs > 0 ? training_images / recipe.batch() : 0))),
      validate_every_(
          validates ? std::max<int64_t>(100, recipe.schedule.validation_epochs * training_images / recipe.batch()) : 0),
      averaged_from_(recipe.optimiser.averaging > 0 ? std::optional(recipe.averaging_start()) : std::nullopt),
      state_vectors_(recipe.optimiser.kept_vectors()) {}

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

std::vector<std::string> Checkpoints::tags_due(int64_t iteration) const {
  std::vector<std::string> tags;
  if (iteration % numbered_every_ == 0) tags.push_back(std::to_string(iteration));
  if (iteration == iterations_) tags.emplace_back("final");
  return tags;
}

bool Checkpoints::last_due(int64_t iteration) const { return iteration == iterations_ || iteration % last_every_ == 0; }

void Checkpoints::claim(const Warn& warn) {
  ensure_writable_folder(folder_);
  // The metrics file is the one that is never replaced, so its lock lasts.
  switch (lock_.emplace(metrics_file()).outcome()) {
    case FileLock::Outcome::taken_by_another:
      throw InputError({folder_.string()}, fmt::format("another run is writing the checkpoints of {} here", base_),
                       "Wait for it or stop it, or name another folder with --out.");
    case FileLock::Outcome::unsupported:
      return warn(
          located({folder_.string()}, "files cannot be locked here, so take care that no other run writes them"));
    case FileLock::Outcome::held: break;
  }
  std::error_code unimportant;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, unimportant)) {
    const std::string name = up_to_first_dot(entry.path());
    if (is_unfinished_file(entry.path()) && name.substr(0, name.rfind('_')) == base_) remove(entry.path(), unimportant);
  }
}

void Checkpoints::check_folder() const {
  const Path nearest = nearest_that_exists(folder_);
  if (is_directory(nearest) && access(nearest.c_str(), W_OK) == 0) return;
  throw InputError({folder_.string()},
                   fmt::format("cannot use this as a folder for checkpoints: {} {}", nearest.string(),
                               is_directory(nearest) ? "may not be written to" : "is a file"),
                   "Name another folder, as `backup` in the .data file or with --out.");
}

void Checkpoints::check_room(Bytes weights_bytes, int64_t iterations_done) const {
  constexpr Bytes disk_block = 4096;
  std::error_code unknown;
  const std::filesystem::space_info disk = space(nearest_that_exists(folder_), unknown);
  if (unknown || disk.capacity == 0) return;  // some mounted drives do not say

  // Files of an earlier run are replaced, but each is first written whole beside the old one.
  int64_t numbered = iterations_done / numbered_every_;
  const int64_t all_numbered = iterations_ / numbered_every_;
  while (numbered < all_numbered && exists(file(std::to_string((numbered + 1) * numbered_every_)))) ++numbered;
  int64_t new_files = all_numbered - numbered + 1;
  new_files += !exists(file("last")) + !exists(file("final")) + (validate_every_ > 0 && !exists(file("best"))) +
               (averaged_from_ && !exists(file("ema")));
  new_files += int64_t{state_vectors_} * (exists(state_of_checkpoint(file("last"))) ? 1 : 2);

  const Bytes each = weights_bytes + disk_block;
  if (disk.available / each >= new_files) return;
  throw InputError(
      {folder_.string()},
      fmt::format("this run needs room for {} checkpoints of {} each, but the disk has only {} free",
                  with_thousands(new_files), format_bytes(each), format_bytes(static_cast<Bytes>(disk.available))),
      "Free some space, name another folder with --out, or raise `saveweights` in the .data file: the "
      "iterations between numbered checkpoints.");
}

Path names_of_checkpoint(const Path& weights) {
  const std::string stem = weights.stem().string();
  return weights.parent_path() / (stem.substr(0, stem.rfind('_')) + "_classes.names");
}

}  // namespace snugnet
