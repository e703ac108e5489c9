#include "train/run_folder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include <fstream>
#include "base/output.hpp"
#include "base/text.hpp"
#include "train/saved_states.hpp"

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

std::vector<Path> entries_of(const Path& folder) {
  std::error_code absent;
  return {std::filesystem::directory_iterator(folder, absent), {}};
}

bool is_same_file(const Path& one, const Path& other) {
  std::error_code absent;
  return equivalent(absolute(one), absolute(other), absent);
}

/// NAME_TAG.ENDING, where only ENDING has dots.
struct RunFileName {
  std::string name, tag, ending;

  explicit RunFileName(const Path& file) {
    const std::string front = up_to_first_dot(file);
    const size_t bar = front.rfind('_');
    if (bar == std::string::npos) return;
    name = front.substr(0, bar);
    tag = front.substr(bar + 1);
    ending = file.filename().string().substr(front.size());
  }

  bool has_usual_tag() const { return is_among(tag, "last best ema final") || parse_integer(tag); }
  bool is_checkpoint() const {
    return (has_usual_tag() || tag.starts_with("stopped")) && is_among(ending, ".weights .state .state.next");
  }
  bool is_names() const { return tag + ending == "classes.names"; }
  bool is_metrics() const { return tag + ending == "metrics.jsonl"; }
  bool is_report() const { return tag + ending == "report.html"; }
};

}  // namespace

RunFolder::RunFolder(Path folder, const Path& model_file, std::optional<Path> users_names)
    : folder_(std::move(folder)), name_(up_to_first_dot(model_file)), users_names_(std::move(users_names)) {}

Path RunFolder::weights(std::string_view tag) const { return folder_ / fmt::format("{}_{}.weights", name_, tag); }

Path RunFolder::stopped_weights() const {
  Path file = weights("stopped");
  for (int number = 2; exists(file); ++number) file = weights(fmt::format("stopped-{}", number));
  return file;
}

std::optional<std::string> RunFolder::tag_of(const Path& file) const {
  std::error_code absent;
  for (const Path& spelling : {file, canonical(file, absent)}) {
    const RunFileName parts(spelling);
    if (parts.has_usual_tag() && is_same_file(file, weights(parts.tag))) return parts.tag;
  }
  return std::nullopt;
}

std::vector<Path> RunFolder::files() const {
  std::vector<Path> own = entries_of(folder_);
  std::erase_if(own, [&](const Path& file) {
    const RunFileName parts(file);
    // A link that leads nowhere yet, a pipe or a device is the user's way to have the run write elsewhere.
    if (std::error_code absent; parts.name != name_ || !is_regular_file(file, absent) || is_empty(file)) return true;
    if (parts.is_checkpoint() || parts.is_report()) return false;
    return !parts.is_names() || (users_names_ && is_same_file(file, *users_names_));
  });
  std::ranges::sort(own, {}, [&](const Path& file) { return file != weights("last"); });
  return own;
}

void RunFolder::claim(const Warn& warn) {
  ensure_writable_folder(folder_);
  // The metrics file is the one that never moves and is never replaced, so its lock lasts.
  switch (lock_.emplace(metrics()).outcome()) {
    case FileLock::Outcome::taken_by_another:
      throw InputError({folder_.string()}, fmt::format("another run is writing the checkpoints of {} here", name_),
                       "Wait for it or stop it, or name another folder with --out.");
    case FileLock::Outcome::unsupported:
      warn(located({folder_.string()}, "files cannot be locked here, so take care that no other run writes them"));
      break;
    case FileLock::Outcome::held:
      for (const Path& folder : {folder_, moving_folder()}) {
        for (const Path& file : entries_of(folder)) {
          if (std::error_code unimportant; is_unfinished_file(file) && RunFileName(file).name == name_)
            remove(file, unimportant);
        }
      }
  }
  if (exists(moving_folder())) move_aside();
  for (const Path& file : files()) settle_state(file);
}

void RunFolder::check_writable() const {
  const Path nearest = nearest_that_exists(folder_);
  if (is_directory(nearest) && access(nearest.c_str(), W_OK) == 0) return;
  throw InputError({folder_.string()},
                   fmt::format("cannot use this as a folder for checkpoints: {} {}", nearest.string(),
                               is_directory(nearest) ? "may not be written to" : "is a file"),
                   "Name another folder, as `backup` in the .data file or with --out.");
}

std::optional<Bytes> RunFolder::free_bytes() const {
  std::error_code unknown;
  const std::filesystem::space_info disk = space(nearest_that_exists(folder_), unknown);
  return unknown || disk.capacity == 0 ? std::nullopt : std::optional(static_cast<Bytes>(disk.available));
}

void RunFolder::mark_unsaved(bool unsaved) const {
  if (unsaved) {
    const std::ofstream empty(unsaved_mark());
  } else {
    remove(unsaved_mark());
  }
}

Path RunFolder::numbered_folder(int64_t number) const { return folder_ / fmt::format("{}_run_{}", name_, number); }

int64_t RunFolder::highest_number() const {
  int64_t highest = 0;
  for (const Path& entry : entries_of(folder_)) {
    const RunFileName parts(entry);
    const int64_t number = parts.name == name_ + "_run" ? parse_integer(parts.tag).value_or(0) : 0;
    if (number < INT64_MAX) highest = std::max(highest, number);
  }
  return highest;
}

Path RunFolder::next_numbered_folder() const { return numbered_folder(highest_number() + 1); }

// Every step can be repeated, and the folder gets its number only when it is whole.
Path RunFolder::move_aside() const {
  const Path moving = moving_folder();
  ensure_writable_folder(moving);
  for (const Path& file : files()) {
    const Path moved = moving / file.filename();
    const Path target = is_symlink(file) ? read_symlink(file) : Path();
    if (target.is_absolute() || !target.has_parent_path()) {
      rename_file(file, moved);
    } else {  // a link that must now start one folder further down
      if (!is_symlink(moved)) create_symlink(".." / target, moved);
      remove(file);
    }
  }
  if (std::error_code absent; is_regular_file(metrics(), absent) && !is_empty(metrics())) {
    copy_whole_file(metrics(), moving / metrics().filename());
    resize_file(metrics(), 0);
  }
  Path numbered = next_numbered_folder();
  rename_file(moving, numbered);
  return numbered;
}

std::optional<Path> RunFolder::find_moved(const Path& file) const {
  if (!is_same_file(absolute(file).parent_path(), folder_)) return std::nullopt;
  const Path moved = numbered_folder(highest_number()) / file.filename();
  return exists(moved) ? std::optional(moved) : std::nullopt;
}

Path RunFolder::names_beside(const Path& weights) {
  const std::string stem = weights.stem().string();
  return weights.parent_path() / (stem.substr(0, stem.rfind('_')) + "_classes.names");
}

std::optional<Path> RunFolder::metrics_beside(const Path& weights) {
  const RunFileName parts(weights);
  if (!parts.has_usual_tag()) return std::nullopt;
  return RunFolder(weights.parent_path(), parts.name, std::nullopt).metrics();
}

bool RunFolder::is_named_to_go_on(const Path& weights) {
  const RunFileName parts(weights);
  return parts.is_checkpoint() && !is_among(parts.tag, "best ema final");
}

bool RunFolder::is_run_file(const Path& file) {
  std::error_code absent;
  const Path real = canonical(file, absent);
  const RunFileName parts(real);
  if (!parts.is_checkpoint() && !parts.is_names() && !parts.is_metrics() && !parts.is_report()) return false;
  const RunFolder run(real.parent_path(), parts.name, std::nullopt);
  return exists(run.metrics()) || exists(run.weights("last"));
}

}  // namespace snugnet
