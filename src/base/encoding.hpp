#pragma once

// Text is in the encoding that its byte-order mark declares, and otherwise in UTF-8.

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace snugnet {

inline constexpr const char* utf8 = "UTF-8";

/// iconv's name for the encoding of a file that starts with these bytes.
const char* declared_encoding(std::string_view start);

/// Converts as much as it can, and leaves the rest in `bytes`. From UTF-8 to UTF-8 every byte passes, so that a comment
/// in another code page does no harm.
std::string recode(std::string_view& bytes, const char* from, const char* to);

/// Without byte-order marks, of which files joined with `cat` or `>>` carry one each.
std::string without_marks(std::string_view text);

bool is_utf8(std::string_view text);

/// Throws InputError unless `text`, a name, a path or a value, is valid UTF-8.
void require_utf8(std::string_view text, const Location& where);

/// For a terminal: control characters but tab and line feed, and bytes that are no UTF-8, are spelt out. JSON stays
/// JSON.
std::string printable(std::string_view text);

}  // namespace snugnet
