#pragma once

#include <cstdio>
#include <string>

namespace snugnet {

/// Whether the stream is a terminal that understands escape sequences.
bool takes_escapes(std::FILE* stream);

/// Colours the verdicts with which lines begin. A pipe or a file gets the text as it is, and so does NO_COLOR.
std::string coloured_for(std::FILE* stream, std::string_view text);

}  // namespace snugnet
