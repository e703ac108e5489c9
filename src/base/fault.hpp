#pragma once

#include <cstdint>
#include <string>

namespace snugnet {

/// All that is wrong with one of the user's files in one way.
struct Fault {
  std::string kind;     // such as "missing labels"; docs/errors.md lists them
  int64_t count = 1;    // of images or lines
  std::string message;  // as of an InputError: the place, the cause with its first examples, and the mend
};

/// How far a check has come.
struct CheckProgress {
  std::string doing;  // such as "decoding the images of train.txt"
  int64_t done = 0;
  int64_t total = 0;  // 0: not known yet
};

}  // namespace snugnet
