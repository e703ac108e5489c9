#pragma once

#include <functional>
#include <map>
#include <span>

#include "data/audit.hpp"
#include "data/tally.hpp"
#include "data/written_path.hpp"

namespace snugnet {

struct ListedImage {
  Path path;  // where it was found
  std::string_view written;
  int line = 0;
  bool moved = false;
};

using UseImages = std::function<void(std::span<const ListedImage>)>;

/// Calls `use` for the images of a list, a batch at a time. An image may also lie relative to the list or to
/// `data_folder`. Reports those that cannot be found. Throws InputError if the list cannot be read, or is empty.
void read_image_list(const Path& list, const Path& data_folder, const Audit& audit, const UseImages& use,
                     Base base = Base::working_directory);

/// The same for images_under() a folder. Their lines only count them.
void read_image_folder(const Path& folder, std::span<const Path> except, const Audit& audit, const UseImages& use);

/// Watches the images that one file names and that were found by dropping leading folders.
class MovedImages {
 public:
  /// Throws InputError if two of the file's folders have become one, since their images would be mixed up.
  void add(const Location& where, std::string_view written, const Path& found, const Audit& audit);

 private:
  std::map<Path, Path> written_folders_;  // by the folder that was found
};

/// They cannot be skipped if no other image was `found`.
void refuse_missing_images(const Path& list, const Tally& missing, int64_t found, std::string_view mend,
                           const Audit& audit);

void write_image_list(const Path& path, std::span<const Path> images);

}  // namespace snugnet
