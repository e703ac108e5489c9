#pragma once

#include <vector>

#include "data/data_file.hpp"
#include "graph/recipe.hpp"
#include "train/run_folder.hpp"

namespace snugnet {

/// When a run validates and saves, and under which tags. For weights, all of it is as in Darknet.
class Checkpoints {
 public:
  /// `training_images` sets how often to validate; `validates` is whether there is a validation set.
  Checkpoints(const DataFile& data, const Recipe& recipe, int64_t training_images, bool validates);

  /// The first iteration after this one at which something may be due.
  int64_t next_stop(int64_t iteration) const;

  bool validation_due(int64_t iteration) const;
  /// The iteration's number and "final".
  std::vector<std::string> tags_due(int64_t iteration) const;
  bool last_due(int64_t iteration) const;
  bool anything_due(int64_t iteration) const;
  bool averages(int64_t iteration) const { return averaged_from_ && iteration >= *averaged_from_; }

  /// Throws InputError unless the disk has room for every file after the weights' own iteration. A run that goes on
  /// `in_place` replaces some that are there.
  void check_room(const RunFolder& folder, Bytes weights_bytes, int64_t iterations_done, bool in_place) const;

 private:
  int64_t iterations_;
  int64_t burn_in_;
  int64_t numbered_every_;
  int64_t last_every_;
  int64_t validate_every_;  // 0: never
  std::optional<int64_t> averaged_from_;
  int state_vectors_;
};

}  // namespace snugnet
