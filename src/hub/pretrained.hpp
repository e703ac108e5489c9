#pragma once

#include "base/fault.hpp"
#include "base/file.hpp"
#include "hub/metadata.hpp"

namespace snugnet::hub {

struct Pretrained {
  Path weights;  // safetensors
  ModelConfig config;
  std::string licence;  // empty if none is stated
};

/// A folder with model.safetensors, and perhaps config.json and README.md; or the first of those. Throws InputError.
Pretrained read_pretrained(const Path& place);

/// From the cache if its copy is whole, and else from huggingface.co, or from $HF_ENDPOINT. Throws InputError.
Pretrained fetch_pretrained(const std::string& repository, const Warn& note,
                            const std::function<void(const CheckProgress&)>& on_progress);

}  // namespace snugnet::hub
