#include "cli/console.hpp"

#include <unistd.h>

#include <cstdio>

#include "report/text.hpp"

namespace snugnet {

Console::Console() : terminal_(isatty(STDERR_FILENO) != 0) {}

void Console::say(const std::string& line) {
  std::fprintf(stderr, "%s%s\n", line_open_ ? "\r\033[K" : "", line.c_str());
  line_open_ = false;
}

void Console::show(const Progress& progress) {
  const bool last = progress.iteration == progress.iterations;
  if (shown_ && !last && since_shown_.seconds() < (terminal_ ? 0.2 : 5)) return;
  shown_ = true;
  since_shown_ = {};
  if (!terminal_ || last) return say(progress_line(progress));
  std::fprintf(stderr, "\r\033[K%s", progress_line(progress).c_str());
  line_open_ = true;
}

}  // namespace snugnet
