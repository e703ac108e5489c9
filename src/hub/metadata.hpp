#pragma once

// What huggingface.co says about a model.

#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace snugnet::hub {

/// A large file's. Each is empty or 0 if the headers do not say.
struct Announcement {
  std::string sha256;
  Bytes bytes = 0;
};

Announcement parse_headers(std::string_view headers);

/// timm's config.json. What it lacks is empty.
struct ModelConfig {
  std::string architecture;
  std::vector<double> mean, deviation;  // by which the input was scaled in training
};

/// Throws InputError.
ModelConfig parse_config(std::string_view json, const Location& where);

/// From the top of a model's README.md. Empty if it states none.
std::string licence_in(std::string_view card);

}  // namespace snugnet::hub
