#pragma once

#include <functional>
#include <span>

#include "base/spill.hpp"
#include "data/audit.hpp"
#include "data/image.hpp"
#include "data/tally.hpp"

namespace snugnet {

/// Numbered images. Many threads may read at once, and the memory that a set takes does not grow with its size.
class ImageSet {
 public:
  virtual ~ImageSet() = default;

  virtual int64_t size() const = 0;
  virtual Image read(int64_t index, int64_t channels) const = 0;

  /// The number that an image had before any was left out, by which its truths are kept.
  virtual int64_t first_number(int64_t index) const { return index; }
};

/// Images that each have a file.
class ImageFiles : public ImageSet {
 public:
  /// `source` is the list or the folder that names them, for messages.
  explicit ImageFiles(Path source) : source_(std::move(source)) {}

  Orientation orientation = Orientation::as_viewed;

  const Path& source() const { return source_; }
  void add(const Path& image) { paths_.push_back(image.native()); }
  Path image_path(int64_t index) const;

  /// The indices must ascend. The images after each move up.
  void leave_out(std::span<const int64_t> indices);

  int64_t size() const override { return paths_.size() - std::ssize(gaps_); }
  Image read(int64_t index, int64_t channels) const override;
  int64_t first_number(int64_t index) const override;

 private:
  Path source_;
  SpilledRows<char> paths_;
  std::vector<int64_t> gaps_;  // for each image that was left out, how many that remain came before it
};

struct ListedImage {
  Path path;  // where it was found
  std::string_view written;
  int line = 0;
};

/// Calls `use` for the images of a list, a batch at a time. An image may also lie relative to the list or to
/// `data_folder`. Reports those that cannot be found. Throws InputError if the list cannot be read, or is empty.
void read_image_list(const Path& list, const Path& data_folder, const Audit& audit,
                     const std::function<void(std::span<const ListedImage>)>& use);

/// They cannot be skipped if no other image was `found`.
void refuse_missing_images(const Path& list, const Tally& missing, int64_t found, std::string_view mend,
                           const Audit& audit);

void write_image_list(const Path& path, std::span<const Path> images);

}  // namespace snugnet
