#include "formats/cfg_editor.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace snugnet {
namespace {

/// A file's bytes, seen as one character for each code unit. That is enough to find and write ASCII in any encoding.
class CodeUnits {
 public:
  explicit CodeUnits(std::string_view bytes) : bytes_(bytes), order_(utf16_order(bytes)) {
    if (!order_) narrow_ = bytes;
    for (size_t at = 0; order_ && at + 1 < bytes.size(); at += 2) {
      const size_t low = *order_ == std::endian::little ? 0 : 1;
      narrow_ += bytes[at + 1 - low] == '\0' ? bytes[at + low] : '\x80';
    }
  }

  std::string_view narrow() const { return narrow_; }
  const std::string& bytes() const { return bytes_; }

  /// `part` views narrow(), which stays as it was. So replace from the end of the file to its start.
  void replace(std::string_view part, std::string_view ascii) {
    std::string encoded;
    for (const char letter : ascii) {
      if (order_ == std::endian::big) encoded += '\0';
      encoded += letter;
      if (order_ == std::endian::little) encoded += '\0';
    }
    const size_t unit = order_ ? 2 : 1;
    bytes_.replace((part.data() - narrow_.data()) * unit, part.size() * unit, encoded);
  }

 private:
  std::string bytes_;
  std::optional<std::endian> order_;
  std::string narrow_;
};

std::string_view value_in(std::string_view line) { return cfg::without_comment(line.substr(line.find('=') + 1)); }

/// A stray byte-order mark, or a value with a line end in it, can make an edit say something else.
void check_reads_back(std::string_view edited, const std::string& name, std::span<const cfg::Section> wanted) {
  std::vector<cfg::Section> found =
      cfg::parse_sections(decode_text(edited).value_or(""), name, [](const std::string&) {});
  for (size_t index = 0; index < wanted.size(); ++index) {
    for (const auto& [key, value] : wanted[index].set_values()) {
      if (found.size() == wanted.size() && found[index].text(key) == value) continue;
      throw InputError(wanted[index].origin(), fmt::format("cannot write {} into this section", key),
                       "Make the change in an editor.");
    }
  }
}

}  // namespace

std::string edit_darknet_cfg(std::string_view bytes, const std::string& name, std::span<const Override> overrides) {
  const auto text = decode_text(bytes);
  if (!text) throw InputError({name}, "this is not a text file", "Give the model's .cfg file.");
  const Warn quiet = [](const std::string&) {};
  std::vector<cfg::Section> before = cfg::model_sections(*text, name, {}, quiet);
  const std::vector<cfg::Section> after = cfg::model_sections(*text, name, overrides, quiet);

  CodeUnits file(bytes);
  const std::vector<std::string_view> lines = split_lines(file.narrow());
  const std::string_view gap(lines[0].data() + lines[0].size(), lines[1].data());
  std::multimap<int, std::pair<std::string_view, std::string>, std::greater<>> edits;  // by line, the last first
  for (size_t index = 0; index < after.size(); ++index) {
    for (const auto& [key, value] : after[index].set_values()) {
      if (before[index].text(key) == value) continue;
      if (const auto line = before[index].line_of(key)) {
        edits.emplace(*line, std::pair(value_in(lines[*line - 1]), value));
      } else {
        const int heading = before[index].origin().line;
        const std::string_view end = lines[heading - 1].substr(lines[heading - 1].size());
        edits.emplace(heading, std::pair(end, fmt::format("{}{}={}", gap, key, value)));
      }
    }
  }
  for (const auto& [line, edit] : edits) file.replace(edit.first, edit.second);
  check_reads_back(file.bytes(), name, after);
  return file.bytes();
}

}  // namespace snugnet
