#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace snugnet {

/// Turns a text file's bytes into UTF-8 without a byte-order mark. Reads UTF-8, UTF-16 in either byte order, and
/// takes anything else as Windows-1252. Gives nothing for binary data.
std::optional<std::string> decode_text(std::string_view bytes);

/// Nothing unless decode_text takes the bytes for UTF-16.
std::optional<std::endian> utf16_order(std::string_view bytes);

/// Lines end in LF, CRLF or CR. Line n of the file is element n - 1.
std::vector<std::string_view> split_lines(std::string_view text);

/// The trimmed, non-empty pieces between any of the separators.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// Removes blanks from both ends, no-break spaces too.
std::string_view trim(std::string_view text);

std::string lower_case(std::string_view text);

/// The whole text must be one finite number. The locale plays no part.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

/// The candidate that `word` is most likely a misspelling of, if any is near.
std::optional<std::string_view> nearest_word(std::string_view word, std::span<const std::string_view> candidates);

/// 1234567 gives "1,234,567".
std::string with_thousands(int64_t value);

}  // namespace snugnet
