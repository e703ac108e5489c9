#pragma once

#include "formats/model_file.hpp"
#include "job/settings.hpp"

namespace snugnet {

/// What a run takes beside its TrainRequest.
struct RunSettings : JobSettings {
  std::vector<Override> overrides;  // for the reader of the model file
  std::optional<uint64_t> seed;     // if none: the checkpoint's, or 0 where deterministic, or a fresh one
  Warn note = [](const std::string&) {};
  bool auto_anchors = false;
};

}  // namespace snugnet
