#pragma once

#include <functional>
#include <string>

#include "api/check_results.hpp"
#include "base/stopwatch.hpp"

namespace snugnet {

/// Standard error. On a terminal, progress is one line that rewrites itself; in a log, a line every few seconds.
class Console {
 public:
  Console();

  void say(const std::string& line);
  void show(const Progress& progress);
  /// Nothing is shown of a check that is over quickly. A terminal also gets a bar.
  void show(const CheckProgress& progress);
  void show(const PredictProgress& progress);
  /// Calls `print`, which writes to standard output, and keeps the line of progress below what it has written.
  void print_above(const std::function<void()>& print);
  /// Takes the line of progress off a terminal.
  void clear();

 private:
  bool is_due() const;
  void rewrite(const std::string& line);

  bool terminal_;
  std::string open_line_;  // the progress that a terminal shows
  bool shown_ = false;
  Stopwatch since_shown_;
};

}  // namespace snugnet
