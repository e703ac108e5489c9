#include "fuzz/harness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "support/files.hpp"

namespace snugnet::fuzz {
namespace {

const testing::ScratchFolder& scratch_folder() {
  static const testing::ScratchFolder folder;
  return folder;
}

}  // namespace

std::string_view take_part(std::string_view& rest) {
  const std::string_view part = rest.substr(0, rest.find(divider));
  rest.remove_prefix(std::min(part.size() + divider.size(), rest.size()));
  return part;
}

std::vector<Override> overrides_in(std::string_view text) {
  std::vector<Override> overrides;
  for (const std::string_view line : split(text, "\n")) {
    if (const size_t equals = line.find('='); equals != std::string_view::npos)
      overrides.push_back({std::string(line.substr(0, equals)), std::string(line.substr(equals + 1))});
  }
  return overrides;
}

const Path& scratch() { return scratch_folder().path(); }

Path write_scratch(const Path& name, std::string_view bytes) { return scratch_folder().write(name, bytes); }

std::string text_of(std::string_view bytes) { return without_marks(recode(bytes, declared_encoding(bytes), utf8)); }

bool may_lead_outside(std::string_view bytes) {
  const std::string text = text_of(bytes);
  const auto starts_at_root = [](unsigned char before, char letter) {
    return (letter == '/' || letter == '\\') && std::isalnum(before) == 0 && before != '.';
  };
  return text.starts_with('/') || text.starts_with('\\') || text.find("..") != std::string::npos ||
         text.find('~') != std::string::npos || std::ranges::adjacent_find(text, starts_at_root) != text.end();
}

void require(bool holds, std::string_view property) {
  if (holds) return;
  fmt::print(stderr, "expected that {}\n", property);
  std::abort();
}

}  // namespace snugnet::fuzz
