#include "base/encoding.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <locale>
#include <utility>

#include "base/text.hpp"

namespace snugnet {
namespace {

/// The length of the valid UTF-8 that the text starts with.
size_t valid_length(std::string_view text) {
  static const auto& decoder = std::use_facet<std::codecvt<char32_t, char, std::mbstate_t>>(std::locale::classic());
  std::mbstate_t state = {};
  return decoder.length(state, text.data(), text.data() + text.size(), text.size());
}

void append_printable(std::string_view valid, std::string& shown) {
  for (size_t at = 0; at < valid.size(); ++at) {
    // The C1 controls, U+0080 to U+009F, steer some terminals as ESC does.
    const bool is_c1 = valid[at] == '\xC2' && static_cast<uint8_t>(valid[at + 1]) < 0xA0;
    const auto code = static_cast<uint8_t>(valid[is_c1 ? ++at : at]);
    const bool is_layout = code == '\t' || code == '\n' || valid.substr(at).starts_with("\r\n");
    if (is_c1 || code == 0x7F || (code < 0x20 && !is_layout)) {
      shown += fmt::format("\\u{:04x}", code);
    } else {
      shown += valid[at];
    }
  }
}

}  // namespace

const char* declared_encoding(std::string_view start) {
  return start.starts_with("\xFF\xFE") ? "UTF-16LE" : start.starts_with("\xFE\xFF") ? "UTF-16BE" : utf8;
}

std::string recode(std::string_view& bytes, const char* from, const char* to) {
  if (std::string_view(from) == to) return std::string(std::exchange(bytes, {}));
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<intptr_t>(converter) == -1)
    throw Error(fmt::format("this system cannot convert {} to {}", from, to), "Save the file as UTF-8.");
  std::string text(2 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());  // iconv only reads through it
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  bytes.remove_prefix(bytes.size() - in_left);
  text.resize(text.size() - out_left);
  return text;
}

std::string without_marks(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  if (text.ends_with('\x1A')) text.remove_suffix(1);  // left by Windows' `copy a+b`
  std::string kept;
  for (size_t at = text.find(mark); at != std::string_view::npos; at = text.find(mark)) {
    kept += text.substr(0, at);
    text.remove_prefix(at + mark.size());
  }
  return kept += text;
}

bool is_utf8(std::string_view text) { return valid_length(text) == text.size(); }

void require_utf8(std::string_view text, const Location& where) {
  if (is_utf8(text)) return;
  throw InputError(where, fmt::format("{} is not valid text", excerpt(text)),
                   "The file is in an older code page: open it in an editor, and save it as UTF-8.");
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const size_t valid = valid_length(text);
    append_printable(text.substr(0, valid), shown);
    if (valid < text.size()) shown += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[valid]));
    text.remove_prefix(std::min(valid + 1, text.size()));
  }
  return shown;
}

}  // namespace snugnet
