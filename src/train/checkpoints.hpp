#pragma once

#include <vector>

#include "base/file_lock.hpp"
#include "data/data_file.hpp"
#include "graph/recipe.hpp"
#include "graph/weights.hpp"

namespace snugnet {

/// When a run validates and saves, and under which names. For weights, all of it is as in Darknet.
class Checkpoints {
 public:
  /// `training_images` sets how often to validate; `validates` is whether there is a validation set.
  Checkpoints(Path folder, const Path& model_file, const DataFile& data, const Recipe& recipe, int64_t training_images,
              bool validates);

  /// `tag` is "last", "best", "ema", "final", "stopped" or an iteration.
  Path file(std::string_view tag) const;
  const Path& folder() const { return folder_; }
  Path metrics_file() const { return folder_ / (base_ + "_metrics.jsonl"); }

  /// The first iteration after this one at which something may be due.
  int64_t next_stop(int64_t iteration) const;

  bool validation_due(int64_t iteration) const;
  /// The iteration's number and "final".
  std::vector<std::string> tags_due(int64_t iteration) const;
  bool last_due(int64_t iteration) const;
  bool averages(int64_t iteration) const { return averaged_from_ && iteration >= *averaged_from_; }

  /// Makes the folder, keeps other runs from writing these files while this object lives, and removes those that a
  /// killed run left unfinished. Throws InputError.
  void claim(const Warn& warn);

  bool is_claimed() const { return lock_.has_value(); }

  /// Throws InputError unless the folder can be written to, or made. It changes nothing.
  void check_folder() const;

  /// Throws InputError unless the disk has room for every file after the weights' own iteration.
  void check_room(Bytes weights_bytes, int64_t iterations_done) const;

 private:
  Path folder_;
  std::string base_;
  int64_t iterations_;
  int64_t burn_in_;
  int64_t numbered_every_;
  int64_t last_every_;
  int64_t validate_every_;  // 0: never
  std::optional<int64_t> averaged_from_;
  int state_vectors_;
  std::optional<FileLock> lock_;
};

inline Path state_of_checkpoint(Path weights) { return weights.replace_extension(".state"); }

/// Where a run keeps the names of its classes, if only its folders gave them: NAME_classes.names for NAME_TAG.weights.
Path names_of_checkpoint(const Path& weights);

}  // namespace snugnet
