#pragma once

#include "base/file.hpp"
#include "formats/darknet/cfg_overrides.hpp"
#include "graph/recipe.hpp"

namespace snugnet {

/// All that a Model is made from.
struct ModelSource {
  std::string name;  // of the file, for messages
  std::string text;  // a Darknet cfg, a CUDA-CNN config or a built-in model's description
  std::vector<Override> overrides;

  bool is_built_in() const;
  bool operator==(const ModelSource&) const = default;
};

/// Of a file, or else of the built-in model of this name, where a size alone is a detector.
/// Throws InputError, which says so if the file is another framework's model.
std::string read_model_text(const Path& path);

Model parse_model(const ModelSource& source, const Warn& warn);
Model read_model_file(const Path& path, std::span<const Override> overrides, const Warn& warn);

/// The settings and then the layers, with the overrides in place.
std::vector<cfg::Section> sections_of(const ModelSource& source);

}  // namespace snugnet
