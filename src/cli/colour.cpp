#include "cli/colour.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace snugnet {
namespace {

enum Colour : uint8_t { red = 31, green = 32, yellow = 33 };

// Two blanks mark a column, which tells doctor's verdicts from a line that begins with a file's or a class's name.
constexpr std::pair<std::string_view, Colour> verdicts[] = {
    {"error: ", red},      {"fault (", red},      {"failed  ", red},           {"It does not fit ", red},
    {"warning: ", yellow}, {"warning  ", yellow}, {"It may not fit ", yellow}, {"ok  ", green},
    {"It fits ", green},   {"No faults", green}};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string coloured_line(std::string_view line) {
  for (const auto& [start, colour] : verdicts) {
    if (!line.starts_with(start)) continue;
    const size_t length = start.find_last_not_of(" (") + 1;
    return fmt::format("\033[1;{}m{}\033[0m{}", static_cast<int>(colour), line.substr(0, length), line.substr(length));
  }
  return std::string(line);
}

}  // namespace

bool takes_escapes(std::FILE* stream) { return isatty(fileno(stream)) != 0 && variable("TERM") != "dumb"; }

std::string coloured_for(std::FILE* stream, std::string_view text) {
  if (!takes_escapes(stream) || !variable("NO_COLOR").empty()) return std::string(text);
  std::string coloured;
  while (!text.empty()) {
    const size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    coloured += coloured_line(text.substr(0, length));
    text.remove_prefix(length);
  }
  return coloured;
}

}  // namespace snugnet
