#pragma once

#include "formats/darknet/cfg_overrides.hpp"

namespace snugnet {

/// A model file with the overrides written into it. Every other byte stays: comments, line ends and encoding.
std::string edit_darknet_cfg(std::string_view bytes, const std::string& name, std::span<const Override> overrides);

}  // namespace snugnet
