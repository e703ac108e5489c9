#include "formats/darknet/cfg_editor.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace snugnet {
namespace {

std::string_view value_in(std::string_view line) { return cfg::without_comment(line.substr(line.find('=') + 1)); }

/// A stray byte-order mark, or a value with a line end in it, can make an edit say something else.
void check_reads_back(std::string_view edited, const std::string& name, std::span<const cfg::Section> wanted) {
  std::vector<cfg::Section> found = cfg::parse_sections(without_marks(edited), name, [](const std::string&) {});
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
  const char* encoding = declared_encoding(bytes);
  const std::string text = recode(bytes, encoding, utf8);
  if (!bytes.empty()) throw InputError({name}, "this is not a text file", "Give the model's .cfg file.");
  const Warn quiet = [](const std::string&) {};
  std::vector<cfg::Section> before = cfg::model_sections(without_marks(text), name, {}, quiet);
  const std::vector<cfg::Section> after = cfg::model_sections(without_marks(text), name, overrides, quiet);

  const std::vector<std::string_view> lines = split_lines(text);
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
  std::string edited = text;
  for (const auto& [line, edit] : edits)
    edited.replace(edit.first.data() - text.data(), edit.first.size(), edit.second);
  check_reads_back(edited, name, after);
  std::string_view rest = edited;
  return recode(rest, utf8, encoding);
}

}  // namespace snugnet
