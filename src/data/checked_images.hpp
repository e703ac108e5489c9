#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/spill.hpp"
#include "image/image.hpp"

namespace snugnet {

/// Remembers from run to run which image files could be decoded, since on a mounted drive that takes minutes to find
/// out. A memory that is damaged or cannot be written costs only those minutes, so neither is an error.
class CheckedImages {
 public:
  struct Record {
    uint64_t key;  // of the file's path, size and time of change, and the orientation
    uint32_t height;
    uint32_t width : 31;
    uint32_t turned : 1;

    Size size() const { return {height, width}; }
  };

  /// It is kept in the folder if that exists. With an empty path nothing outlasts the object.
  explicit CheckedImages(const Path& folder = {});

  static uint64_t key_of(const Path& image, Orientation orientation);

  /// Many threads may call it at once, while none adds.
  std::optional<Record> find(uint64_t key) const;

  /// They reach the file at once, so that a check that is cut short has not been in vain.
  void add(std::span<const Record> records);

 private:
  void index(std::span<const Record> records);

  Path file_;
  // Each in the order of the keys. Only the few that are recent take memory.
  std::unique_ptr<SpilledList<Record>> older_ = std::make_unique<SpilledList<Record>>();
  std::vector<Record> recent_;
};

}  // namespace snugnet
