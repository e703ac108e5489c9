#pragma once

#include "formats/darknet/cfg_section.hpp"

namespace snugnet::cuda_cnn {

/// A config's settings, and then each pair of brackets. Keys come out in lower case.
std::vector<cfg::Section> parse_sections(std::string_view text, const std::string& file, const Warn& warn);

}  // namespace snugnet::cuda_cnn
