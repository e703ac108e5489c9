#pragma once

// The values of options. Each throws an InputError that names the option.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace snugnet::cli {

int64_t parse_count(const std::string& option, const std::string& text);
float parse_fraction(const std::string& option, const std::string& text);
std::vector<int> parse_gpus(const std::string& option, const std::string& text);

/// Cuts "KEY=VALUE" in two. `form` and `example` are for the message.
std::pair<std::string, std::string> parse_assignment(const std::string& text, const std::string& form,
                                                     const std::string& example);

}  // namespace snugnet::cli
