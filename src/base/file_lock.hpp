#pragma once

#include <cstdint>

#include "base/file.hpp"

namespace snugnet {

/// An exclusive lock on a file, which is made if it is missing. The system releases it however the process ends.
class FileLock {
 public:
  enum class Outcome : uint8_t { held, taken_by_another, unsupported };

  /// Does not wait.
  explicit FileLock(const Path& file);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  Outcome outcome() const { return outcome_; }

 private:
  int descriptor_;
  Outcome outcome_ = Outcome::held;
};

}  // namespace snugnet
