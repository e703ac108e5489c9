#include "cli/console.hpp"

#include <cstdio>
#include <utility>

#include "base/encoding.hpp"
#include "cli/colour.hpp"
#include "report/text.hpp"

namespace snugnet {

Console::Console() : terminal_(takes_escapes(stderr)) {}

void Console::say(const std::string& line) {
  clear();
  std::fprintf(stderr, "%s\n", coloured_for(stderr, printable(line)).c_str());
}

void Console::show(const Progress& progress) {
  if (progress.iteration == progress.iterations) return say(progress_line(progress));
  if (!std::exchange(shown_, true) || is_due()) rewrite(progress_line(progress));
}

void Console::show(const CheckProgress& progress) {
  if (is_due()) rewrite(progress_line(progress));
}

void Console::clear() {
  if (std::exchange(line_open_, false)) std::fputs("\r\033[K", stderr);
}

bool Console::is_due() const { return since_shown_.seconds() >= (terminal_ ? 0.2 : 5); }

void Console::rewrite(const std::string& line) {
  since_shown_ = {};
  if (!terminal_) return say(line);
  clear();
  std::fputs(printable(line).c_str(), stderr);
  line_open_ = true;
}

}  // namespace snugnet
