#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "formats/darknet/cfg_overrides.hpp"
#include "graph/recipe.hpp"

namespace snugnet {

/// Reads a Darknet model file. The network that comes back has valid shapes at its own size.
Model read_darknet_cfg(const Path& path, std::span<const Override> overrides, const Warn& warn);

/// The same from decoded text. `name` stands for the file in messages.
Model parse_darknet_cfg(std::string_view text, const std::string& name, std::span<const Override> overrides,
                        const Warn& warn);

}  // namespace snugnet
