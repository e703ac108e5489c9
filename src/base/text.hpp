#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace snugnet {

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

/// "1 image", "2,000 images".
std::string counted(int64_t count, std::string_view one, std::string_view many);

/// The start of some faulty text, in quotes, for a message.
std::string excerpt(std::string_view text);

/// The text as one word of a command that a message offers.
std::string shell_word(std::string_view text);

/// Blanks separate the `words`.
bool is_among(std::string_view word, std::string_view words);

}  // namespace snugnet
