#pragma once

#include <functional>
#include <optional>

#include "base/error.hpp"
#include "base/fault.hpp"
#include "base/file.hpp"

namespace snugnet {

/// Where those who read the user's files report. A reader goes on after a fault as far as it can, so that one pass
/// finds them all.
struct Audit {
  /// The first fault is thrown, until `on_fault` is set.
  Audit(Warn warnings) : warn(std::move(warnings)), note(warn) {}

  Warn warn;
  Warn note;
  std::function<void(const Fault&)> on_fault;
  std::function<void(const CheckProgress&)> on_progress;
  /// Whether those that are missing or damaged are left out, with a warning. Nothing if the job has no such option.
  std::optional<bool> skips_bad_images;

  void refuse(std::string_view kind, int64_t count, const InputError& error) const;

  /// For a check that throws at its first fault. Returns whether it found none.
  bool attempt(std::string_view kind, const std::function<void()>& check) const;

  /// A fault, or a warning if such images are skipped.
  void refuse_images(std::string_view kind, int64_t count, const Location& list, std::string_view cause,
                     std::string_view mend) const;

  void progress(std::string doing, int64_t done, int64_t total = 0) const;

  /// Says where a file of a moved project was found, but only for the first: all its paths are alike.
  void note_moved(const Location& where, std::string_view written, const Path& found) const;

 private:
  mutable bool noted_move_ = false;
};

/// How many threads to open files with. On a mounted drive they mostly wait, so there are more than cores.
int64_t reading_threads();

/// Files are read in batches of this many, between which progress is reported.
inline constexpr int64_t reading_batch = 256;

}  // namespace snugnet
