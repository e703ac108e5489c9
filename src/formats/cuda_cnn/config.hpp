#pragma once

#include "formats/darknet/cfg_overrides.hpp"
#include "graph/recipe.hpp"

namespace snugnet {

/// Whether decoded text is meant as one, however faulty it is.
bool is_cuda_cnn_config(std::string_view text);

/// `name` stands for the file in messages. The network that comes back has valid shapes.
Model parse_cuda_cnn_config(std::string_view text, const std::string& name, std::span<const Override> overrides,
                            const Warn& warn);

/// Its settings and then its layers, with the overrides in place.
std::vector<cfg::Section> cuda_cnn_sections(std::string_view text, const std::string& name,
                                            std::span<const Override> overrides, const Warn& warn);

}  // namespace snugnet
