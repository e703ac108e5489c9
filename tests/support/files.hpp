#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/file.hpp"

namespace snugnet::testing {

/// A fresh folder that is removed with the object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }

  /// Writes a file, with any folders above it, and returns its path.
  Path write(const Path& name, std::string_view bytes) const;

 private:
  Path path_;
};

/// As PowerShell's `>` writes it.
std::string in_utf16(std::string_view ascii);

/// The root of the project's sources.
Path source_folder();

/// The folder of third-party models and data: $SNUGNET_SHARED, or `shared` beside the project.
Path shared_folder();

/// Matches a text that holds every part.
template <class... Parts>
auto says(const Parts&... parts) {
  return ::testing::AllOf(::testing::HasSubstr(parts)...);
}

/// The message of the `Kind` that `action` throws, or "nothing was thrown".
template <class Kind = InputError>
std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Kind& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace snugnet::testing

#define SKIP_WITHOUT_SHARED(name)                                             \
  if (!std::filesystem::exists(::snugnet::testing::shared_folder() / (name))) \
  GTEST_SKIP() << "needs " << (name) << " in the folder of reference material (SNUGNET_SHARED)"
