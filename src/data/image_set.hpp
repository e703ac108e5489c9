#pragma once

#include <functional>
#include <span>

#include "base/error.hpp"
#include "base/spill.hpp"
#include "data/image.hpp"

namespace snugnet {

/// Numbered images. Many threads may read at once, and the memory that a set takes does not grow with its size.
class ImageSet {
 public:
  virtual ~ImageSet() = default;

  virtual int64_t size() const = 0;
  virtual Image read(int64_t index, int64_t channels) const = 0;

  /// Makes sure that every image can be read, so that a damaged one stops a run before it starts. Throws InputError.
  virtual void check_images(int64_t /*channels*/, const Warn& /*warn*/) const {}
};

/// Images that each have a file.
class ImageFiles : public ImageSet {
 public:
  /// `source` is the list or the folder that names them, for messages.
  explicit ImageFiles(Path source);

  void add(const Path& image);
  Path image_path(int64_t index) const;

  int64_t size() const override { return starts_.size() - 1; }
  Image read(int64_t index, int64_t channels) const override { return read_image(image_path(index), channels); }
  void check_images(int64_t channels, const Warn& warn) const override;

 private:
  Path source_;
  SpilledList<char> paths_;
  SpilledList<int64_t> starts_;  // of each path, and of the one that would come next
};

struct ListedImage {
  Path path;  // where it was found
  std::string_view written;
  int line = 0;
};

/// Calls `use` for the images of a list, a piece at a time. An image may also lie relative to the list or to
/// `data_folder`. Throws InputError if any cannot be found, or if there is none.
void read_image_list(const Path& list, const Path& data_folder,
                     const std::function<void(std::span<const ListedImage>)>& use);

void write_image_list(const Path& path, std::span<const Path> images);

}  // namespace snugnet
