#pragma once

#include <optional>
#include <vector>

#include "base/error.hpp"
#include "base/file_lock.hpp"

namespace snugnet {

/// The files that a run of one NAME keeps in a folder. An earlier run's are never replaced: they move to a numbered
/// folder within it.
class RunFolder {
 public:
  /// `users_names` is the file that the data takes its names from, which is no run's whatever it is called.
  RunFolder(Path folder, const Path& model_file, std::optional<Path> users_names);

  const Path& path() const { return folder_; }
  /// `tag` is "last", "best", "ema", "final" or an iteration.
  Path weights(std::string_view tag) const;
  Path metrics() const { return folder_ / (name_ + "_metrics.jsonl"); }
  Path report() const { return folder_ / (name_ + "_report.html"); }
  Path names() const { return names_beside(weights("last")); }
  /// A free name for a run that stops before it has taken the folder over.
  Path stopped_weights() const;

  /// Nothing unless the file is one of those that weights() names.
  std::optional<std::string> tag_of(const Path& file) const;
  /// All of this NAME's but the metrics, `_last` first.
  std::vector<Path> files() const;

  /// Makes the folder, keeps other runs from writing these files while this object lives, and finishes or removes what
  /// a killed run left half done. Throws InputError.
  void claim(const Warn& warn);
  /// Throws InputError unless the folder can be written to, or made. It changes nothing.
  void check_writable() const;
  /// Nothing if the disk does not say.
  std::optional<Bytes> free_bytes() const;

  /// From a run's start to its first save, a mark tells its metrics from those of a run whose weights were taken away.
  void mark_unsaved(bool unsaved) const;
  bool is_unsaved() const { return exists(unsaved_mark()); }

  /// Where move_aside() will put the files.
  Path next_numbered_folder() const;
  /// Returns their new folder. If it is cut short, the next claim() finishes it.
  Path move_aside() const;
  /// Where a file that was here has moved to, if it has.
  std::optional<Path> find_moved(const Path& file) const;

  /// Where a run keeps its classes' names, if only its folders gave them: NAME_classes.names for NAME_TAG.weights.
  static Path names_beside(const Path& weights);
  /// Where the metrics of the run that named these weights would be. Nothing if no run names weights so.
  static std::optional<Path> metrics_beside(const Path& weights);
  /// Whether a run names weights so to go on from them, rather than as its result.
  static bool is_named_to_go_on(const Path& weights);
  /// Whether this is the weights, the state, the names, the metrics or the report of any run.
  static bool is_run_file(const Path& file);

 private:
  Path numbered_folder(int64_t number) const;
  int64_t highest_number() const;
  Path unsaved_mark() const { return folder_ / ("." + name_ + "-unsaved"); }
  Path moving_folder() const { return folder_ / (name_ + "_run_moving"); }

  Path folder_;
  std::string name_;
  std::optional<Path> users_names_;
  std::optional<FileLock> lock_;
};

}  // namespace snugnet
