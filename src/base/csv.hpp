#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace snugnet {

/// The fields of one line of a CSV file, trimmed and without their quotes. A blank line has none.
std::vector<std::string> csv_fields(std::string_view line, char separator = ',');

/// The text in quotes, with its own quotes doubled.
std::string csv_quoted(std::string_view text);

}  // namespace snugnet
