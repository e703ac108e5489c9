#pragma once

#include <map>
#include <optional>

#include "base/file.hpp"

namespace snugnet {

/// Remembers from run to run which way of doing a thing was measured to be the fastest. A file that is damaged or
/// cannot be written costs only the time to measure again, so neither is an error.
class ChoiceCache {
 public:
  /// With an empty path nothing outlasts the object.
  explicit ChoiceCache(Path file);

  std::optional<int64_t> find(const std::string& key) const;
  /// The key must be one line of text.
  void remember(const std::string& key, int64_t choice);

  /// Writes what is new, and keeps what other processes have added meanwhile.
  void save();

 private:
  void read_missing();

  Path file_;
  std::map<std::string, int64_t> choices_;
  bool has_news_ = false;
};

/// A file in the cache_folder(), named after `subject`. Empty if there is no such folder.
Path cache_file(std::string_view subject);

}  // namespace snugnet
