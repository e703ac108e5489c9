#include "base/text.hpp"

#include <iconv.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace snugnet {
namespace {

std::optional<std::string> convert_to_utf8(std::string_view bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string text(3 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());  // iconv only reads through it
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

std::optional<std::string> guess_and_convert(std::string_view bytes) {
  if (const auto order = utf16_order(bytes)) {
    return convert_to_utf8(bytes, order == std::endian::little ? "UTF-16LE" : "UTF-16BE");
  }
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) return std::string(bytes);
  if (auto text = convert_to_utf8(bytes, "UTF-8")) return text;
  if (auto text = convert_to_utf8(bytes, "WINDOWS-1252")) return text;
  return convert_to_utf8(bytes, "ISO-8859-1");  // takes every byte, so a comment in another code page does no harm
}

/// Not only at the start: files joined with `cat` or `>>` carry one mark each.
void remove_byte_order_marks(std::string& text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  size_t kept = std::min(text.find(mark), text.size());
  for (size_t at = kept; at < text.size();) {
    if (std::string_view(text).substr(at).starts_with(mark)) {
      at += mark.size();
    } else {
      text[kept++] = text[at++];
    }
  }
  text.resize(kept);
}

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Each letter added, dropped or changed counts 1, and so do two neighbours swapped.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  std::vector<size_t> two_above = row;
  for (size_t i = 1; i <= from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1), above[j] + 1, row[j - 1] + 1});
      const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::endian> utf16_order(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return std::endian::little;
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return std::endian::big;
  return std::nullopt;
}

std::optional<std::string> decode_text(std::string_view bytes) {
  auto text = guess_and_convert(bytes);
  if (!text || text->find('\0') != std::string::npos) return std::nullopt;
  remove_byte_order_marks(*text);
  if (text->ends_with('\x1A')) text->pop_back();  // left by Windows' `copy a+b`
  return text;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  }
  return lines;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find_first_of(separators));
    if (!trim(piece).empty()) pieces.push_back(trim(piece));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

std::string_view trim(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : {" ", "\t", "\r", "\n", "\xC2\xA0"}) {
      while (text.starts_with(blank)) text.remove_prefix(blank.size());
      while (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::optional<int64_t> parse_integer(std::string_view text) { return parse_whole<int64_t>(text); }

std::optional<double> parse_real(std::string_view text) {
  const auto value = parse_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<std::string_view> nearest_word(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr size_t longest = 100;  // the time grows with the square of the length
  if (word.size() > longest) return std::nullopt;
  std::optional<std::string_view> nearest;
  size_t least = std::min<size_t>(word.size() / 3, 3) + 1;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() >= word.size() + least || word.size() >= candidate.size() + least) continue;
    if (const size_t distance = edit_distance(word, candidate); distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string with_thousands(int64_t value) {
  std::string digits = std::to_string(value);
  for (auto at = std::ssize(digits) - 3; at > (value < 0 ? 1 : 0); at -= 3) digits.insert(at, ",");
  return digits;
}

}  // namespace snugnet
