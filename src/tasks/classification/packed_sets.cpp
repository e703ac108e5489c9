#include "tasks/classification/packed_sets.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.hpp"
#include "data/data_file.hpp"

namespace snugnet {
namespace {

constexpr std::string_view download_again = "The file is damaged or cut short. Download it again.";

// Real sets unzip to about five times their size. What unzips without end would fill $TMPDIR, and then the memory.
constexpr int64_t most_growth = 100;
constexpr Bytes always_unzipped = 64 * mebibyte;

/// Images of one shape.
class PackedImages final : public ImageSet {
 public:
  explicit PackedImages(const Shape& shape) : shape_(shape) {}

  void add(std::span<const uint8_t> pixels) { pixels_.append(pixels); }

  int64_t size() const override { return pixels_.size() / values_in(shape_); }
  Image read(int64_t index, int64_t channels) const override {
    return with_channels({shape_, pixels_.read(index * values_in(shape_), values_in(shape_))}, channels);
  }

 private:
  Shape shape_;
  SpilledList<uint8_t> pixels_;
};

/// A file's bytes, unzipped if they are gzipped.
class ByteStream {
 public:
  explicit ByteStream(const Path& path) : where_{path.string()}, file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_)
      throw InputError(where_, fmt::format("cannot read it: {}", std::strerror(errno)), "Check its permissions.");
    std::error_code gone;
    size_ = static_cast<Bytes>(std::filesystem::file_size(path, gone));
  }

  const Location& where() const { return where_; }

  /// False if the file had ended before.
  bool try_read(std::span<uint8_t> bytes) {
    const int count = gzread(file_.get(), bytes.data(), bytes.size());
    int status = Z_OK;
    gzerror(file_.get(), &status);
    check_growth(gztell(file_.get()));
    if (status == Z_OK && (count == 0 || count == std::ssize(bytes))) return count > 0;
    throw InputError(where_, status == Z_DATA_ERROR ? "it cannot be unzipped" : "it ends inside a record",
                     download_again);
  }

  void read(std::span<uint8_t> bytes) {
    if (!try_read(bytes)) throw ends_too_soon();
  }

  /// Refuses a header's claim before anything is allocated for it.
  void expect_room_for(Bytes claimed) const {
    if (claimed <= always_unzipped) return;
    if (gzdirect(file_.get()) != 0 && claimed > size_) throw ends_too_soon();
    check_growth(claimed);
  }

  /// Reading to the end is what has the checksum of a gzipped file checked.
  void expect_end() {
    std::array<uint8_t, 1> more;
    if (try_read(more)) throw InputError(where_, "it goes on for longer than its header says", download_again);
  }

 private:
  InputError ends_too_soon() const { return {where_, "it ends sooner than its header says", download_again}; }

  void check_growth(Bytes unzipped) const {
    if (unzipped <= std::max(always_unzipped, most_growth * size_)) return;
    throw InputError(
        where_,
        fmt::format("its {} would unzip to more than the limit of {} times as much", format_bytes(size_), most_growth),
        "Download it again. If it is sound, unzip it yourself.");
  }

  Location where_;
  Bytes size_ = 0;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

int32_t checked_class(const ByteStream& file, int64_t image, uint8_t class_id, int64_t classes) {
  if (class_id < classes) return class_id;
  throw InputError(file.where(),
                   fmt::format("image {} is of class {}, but the model has only {}", image, class_id, classes),
                   "Give the data's count with --set classes=N.");
}

std::vector<int64_t> read_idx_header(ByteStream& file, uint8_t dimensions, std::string_view what) {
  constexpr uint8_t of_bytes = 8;
  std::array<uint8_t, 4> word = {};
  if (!file.try_read(word) || word != std::array<uint8_t, 4>{0, 0, of_bytes, dimensions}) {
    throw InputError(file.where(), fmt::format("this is not an IDX file of {}", what),
                     "A download may have saved a web page in its place. Download it again.");
  }
  std::vector<int64_t> lengths(dimensions);
  for (int64_t& length : lengths) {
    file.read(word);
    for (const uint8_t byte : word) length = 256 * length + byte;
  }
  return lengths;
}

std::unique_ptr<ClassSet> read_idx(const Path& images_file, const Path& labels_file, int64_t classes) {
  ByteStream images(images_file);
  ByteStream labels(labels_file);
  const std::vector<int64_t> lengths = read_idx_header(images, 3, "images");
  const int64_t count = read_idx_header(labels, 1, "labels").front();
  const Shape shape = {1, lengths[1], lengths[2]};
  if (std::ranges::count(lengths, 0) > 0 || shape.height > most_image_pixels / shape.width) {
    throw InputError(images.where(), fmt::format("it claims {} images of {}x{}", lengths[0], shape.width, shape.height),
                     download_again);
  }
  if (count != lengths[0]) {
    throw InputError(labels.where(),
                     fmt::format("it has {} labels, but {} has {} images", count, images_file.string(), lengths[0]),
                     "Check that the two files belong together.");
  }
  images.expect_room_for(count * values_in(shape));
  auto owned = std::make_unique<PackedImages>(shape);
  PackedImages& packed = *owned;
  auto set = std::make_unique<ClassSet>(std::move(owned));
  std::vector<uint8_t> pixels(values_in(shape));
  for (int64_t image = 0; image < count; ++image) {
    std::array<uint8_t, 1> label;
    images.read(pixels);
    labels.read(label);
    packed.add(pixels);
    set->add_class(checked_class(labels, image, label[0], classes));
  }
  images.expect_end();
  labels.expect_end();
  return set;
}

/// A record is its labels, the last of which counts, and then three planes.
std::unique_ptr<ClassSet> read_cifar(std::span<const Path> files, int64_t label_bytes, int64_t classes) {
  constexpr int64_t side = 32;
  constexpr int64_t area = side * side;
  auto owned = std::make_unique<PackedImages>(Shape{3, side, side});
  PackedImages& packed = *owned;
  auto set = std::make_unique<ClassSet>(std::move(owned));
  std::vector<uint8_t> record(label_bytes + 3 * area);
  std::array<uint8_t, 3 * area> pixels;
  for (const Path& path : files) {
    ByteStream file(path);
    int64_t image = 0;
    for (; file.try_read(record); ++image) {
      for (int64_t index = 0; index < 3 * area; ++index)
        pixels[index] = record[label_bytes + index % 3 * area + index / 3];
      packed.add(pixels);
      set->add_class(checked_class(file, image, record[label_bytes - 1], classes));
    }
    if (image == 0) throw InputError(file.where(), "it is empty", download_again);
  }
  return set;
}

/// The files in and just below a folder.
class Listing {
 public:
  explicit Listing(const Path& folder) {
    std::error_code error;
    using std::filesystem::directory_options;
    constexpr auto options = directory_options::skip_permission_denied | directory_options::follow_directory_symlink;
    for (std::filesystem::recursive_directory_iterator entry(folder, options, error), end; !error && entry != end;
         entry.increment(error)) {
      if (entry.depth() == 2) entry.disable_recursion_pending();
      std::string name = lower_case(entry->path().filename().string());
      if (name.ends_with(".gz")) name.resize(name.size() - 3);
      std::ranges::replace(name, '.', '-');
      const bool of_interest = name.ends_with("-ubyte") || name.ends_with("-bin") || name.ends_with("-txt");
      if (of_interest && entry->is_regular_file()) files_.push_back({entry.depth(), name, entry->path()});
    }
    std::ranges::sort(files_, {}, [](const File& file) { return std::tie(file.depth, file.path); });
  }

  /// The least deep file of that name, in which a dot may stand for a hyphen.
  std::optional<Path> find(std::string_view name) const {
    const auto first = std::ranges::find(files_, name, &File::name);
    if (first == files_.end()) return std::nullopt;
    for (const File& other : files_) {
      if (other.name != name || other.depth != first->depth || other.path.parent_path() == first->path.parent_path())
        continue;
      throw InputError(fmt::format("both {} and {} could be meant", first->path.string(), other.path.string()),
                       "Name the folder of one of them.");
    }
    return first->path;
  }

 private:
  struct File {
    int depth;
    std::string name;
    Path path;
  };

  std::vector<File> files_;
};

std::optional<ClassSets> mnist_sets(const Listing& listing, int64_t classes) {
  const auto read_part = [&](std::string_view part) -> std::unique_ptr<ClassSet> {
    const std::string images_name = fmt::format("{}-images-idx3-ubyte", part);
    const std::string labels_name = fmt::format("{}-labels-idx1-ubyte", part);
    const auto images = listing.find(images_name);
    const auto labels = listing.find(labels_name);
    if (images && labels) return read_idx(*images, *labels, classes);
    if (!images && !labels) return nullptr;
    throw InputError({images.value_or(labels.value_or("")).string()},
                     fmt::format("{} is missing", images ? labels_name : images_name), "Put it beside this file.");
  };
  ClassSets sets = {read_part("train"), read_part("t10k")};
  if (!sets.test) sets.test = read_part("test");
  return sets.training || sets.test ? std::optional(std::move(sets)) : std::nullopt;
}

std::optional<ClassSets> cifar_sets(const Listing& listing, bool hundred, int64_t classes, const Warn& warn) {
  const auto read_part = [&](const std::vector<std::string>& names) -> std::unique_ptr<ClassSet> {
    std::vector<Path> files;
    for (const std::string& name : names) {
      const std::optional<Path> file = listing.find(name + "-bin");
      if (!file) continue;
      if (name != names[files.size()]) {
        throw InputError({file->string()}, names[files.size()] + ".bin is missing", "Put it beside this file.");
      }
      files.push_back(*file);
    }
    if (files.empty()) return nullptr;
    if (files.size() < names.size())
      warn(located({files.back().string()}, names[files.size()] + ".bin is missing, so the set ends with this file"));
    return read_cifar(files, hundred ? 2 : 1, classes);
  };
  ClassSets sets = {hundred
                        ? read_part({"train"})
                        : read_part({"data_batch_1", "data_batch_2", "data_batch_3", "data_batch_4", "data_batch_5"}),
                    read_part({hundred ? "test" : "test_batch"})};
  if (const auto names = listing.find(hundred ? "fine_label_names-txt" : "batches-meta-txt"))
    sets.names = read_names(*names);
  return sets.training || sets.test ? std::optional(std::move(sets)) : std::nullopt;
}

}  // namespace

std::optional<ClassSets> read_packed_sets(const Path& folder, int64_t channels, int64_t classes, const Warn& warn) {
  const Listing listing(folder);
  std::optional<ClassSets> sets = channels == 1 ? mnist_sets(listing, classes) : std::nullopt;
  if (!sets) sets = cifar_sets(listing, classes == 100, classes, warn);
  if (!sets) sets = cifar_sets(listing, classes != 100, classes, warn);
  return sets ? std::move(sets) : mnist_sets(listing, classes);
}

}  // namespace snugnet
