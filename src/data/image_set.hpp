#pragma once

#include <optional>
#include <span>

#include "base/spill.hpp"
#include "image/image.hpp"

namespace snugnet {

/// Numbered images. Many threads may read at once, and the memory that a set takes does not grow with its size.
class ImageSet {
 public:
  virtual ~ImageSet() = default;

  virtual int64_t size() const = 0;
  virtual Image read(int64_t index, int64_t channels) const = 0;

  /// The number that an image had before any was left out, by which its targets are kept.
  virtual int64_t first_number(int64_t index) const { return index; }

  /// These two tell an image from others, wherever the set lies and whichever decoder reads it.
  virtual std::string name(int64_t index) const { return std::to_string(index); }
  virtual std::string stored_bytes(int64_t index) const;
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
  std::string name(int64_t index) const override { return image_path(index).filename(); }
  std::string stored_bytes(int64_t index) const override { return read_file(image_path(index), "image"); }

  /// Why the targets of an image cannot be meant for one of this size, with their place. Nothing if they can.
  virtual std::optional<std::string> misfit(int64_t /*index*/, Size /*size*/) const { return std::nullopt; }

  struct MisfitWords {
    std::string_view kind, cause, mend;  // the cause goes on with a count of images
  };
  MisfitWords misfit_words;

 private:
  Path source_;
  SpilledRows<char> paths_;
  std::vector<int64_t> gaps_;  // for each image that was left out, how many that remain came before it
};

}  // namespace snugnet
