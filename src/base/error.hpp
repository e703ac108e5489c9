#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace snugnet {

/// A place in one of the user's files.
struct Location {
  std::string file;  // empty: not in a file
  int line = 0;      // 0: the file as a whole

  /// "yolo.cfg:12", "yolo.cfg" or "".
  std::string text() const;
};

/// A failure of the machine or of the run. Exit code 1.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string_view cause, std::string_view mend = {});
  Error(const Location& where, std::string_view cause, std::string_view mend);
};

/// A fault in the user's files or arguments. Exit code 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The job needs more memory than it may have. Exit code 3.
class DoesNotFit : public Error {
 public:
  using Error::Error;
};

/// Receives what the user should know, but that does not stop the job.
using Warn = std::function<void(const std::string&)>;

/// "file:line: text".
std::string located(const Location& where, std::string_view text);

/// Checks one of Snugnet's own invariants, in every build type.
void ensure(bool holds, std::string_view invariant);

}  // namespace snugnet
