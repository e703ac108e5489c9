#pragma once

#include "base/file.hpp"
#include "formats/darknet/cfg_overrides.hpp"
#include "graph/recipe.hpp"

namespace snugnet {

/// All that a Model is made from.
struct ModelSource {
  std::string name;  // of the file, for messages
  std::string text;  // a Darknet cfg or a CUDA-CNN config
  std::vector<Override> overrides;

  bool operator==(const ModelSource&) const = default;
};

/// Throws InputError, which says so if the file is another framework's model.
std::string read_model_text(const Path& path);

Model parse_model(const ModelSource& source, const Warn& warn);
Model read_model_file(const Path& path, std::span<const Override> overrides, const Warn& warn);

/// The settings and then the layers, with the overrides in place.
std::vector<cfg::Section> sections_of(const ModelSource& source);

}  // namespace snugnet
