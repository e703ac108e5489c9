#include "cli/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "base/encoding.hpp"
#include "cli/colour.hpp"
#include "report/text.hpp"

namespace snugnet {
namespace {

std::string bar(int64_t done, int64_t total) {
  constexpr int64_t length = 20;
  if (total == 0 || done > total) return "";
  const int64_t filled = length * done / total;
  return "[" + std::string(filled, '#') + std::string(length - filled, '.') + "] ";
}

/// A line that wraps could not be rewritten. No character is wider than its bytes are many.
std::string cut_to_terminal(std::string line) {
  winsize size = {};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || line.size() < size.ws_col) return line;
  line.resize(size.ws_col - 1);
  while (!is_utf8(line)) line.pop_back();
  return line;
}

}  // namespace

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
  if (is_due()) rewrite((terminal_ ? bar(progress.done, progress.total) : "") + progress_line(progress));
}

void Console::show(const PredictProgress& progress) {
  if (is_due()) rewrite((terminal_ ? bar(progress.done, progress.total) : "") + progress_line(progress));
}

void Console::print_above(const std::function<void()>& print) {
  const std::string line = open_line_;
  if (line.empty() || isatty(STDOUT_FILENO) == 0) return print();
  clear();
  print();
  std::fputs((open_line_ = line).c_str(), stderr);
}

void Console::clear() {
  if (!std::exchange(open_line_, "").empty()) std::fputs("\r\033[K", stderr);
}

bool Console::is_due() const { return since_shown_.seconds() >= (terminal_ ? 0.2 : 5); }

void Console::rewrite(const std::string& line) {
  since_shown_ = {};
  if (!terminal_) return say(line);
  clear();
  open_line_ = cut_to_terminal(printable(line));
  std::fputs(open_line_.c_str(), stderr);
}

}  // namespace snugnet
