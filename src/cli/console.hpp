#pragma once

#include <string>

#include "api/results.hpp"
#include "base/stopwatch.hpp"

namespace snugnet {

/// Standard error. On a terminal, progress is one line that rewrites itself; in a log, a line every few seconds.
class Console {
 public:
  Console();

  void say(const std::string& line);
  void show(const Progress& progress);

 private:
  bool terminal_;
  bool line_open_ = false;
  bool shown_ = false;
  Stopwatch since_shown_;
};

}  // namespace snugnet
