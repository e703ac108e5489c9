#include "data/checked_images.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "base/error.hpp"

namespace snugnet {
namespace {

/// The file is a hash of the rest, and the records in the order of their keys. Another layout needs another name.
constexpr const char* file_name = ".checked-images";
constexpr size_t most_records = 1 << 22;  // 64 MiB

template <class Value>
std::string_view bytes_of(std::span<const Value> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

uint64_t hash_of(std::span<const CheckedImages::Record> records) {
  return std::hash<std::string_view>()(bytes_of(records));
}

}  // namespace

CheckedImages::CheckedImages(const Path& folder) : file_(folder.empty() ? Path() : folder / file_name) {
  std::error_code absent;
  const size_t count = file_size(file_, absent) / sizeof(Record);
  if (absent || count > most_records) return;
  uint64_t hash = 0;
  records_.resize(count);
  std::ifstream stream(file_, std::ios::binary);
  stream.read(reinterpret_cast<char*>(&hash), sizeof hash);
  stream.read(reinterpret_cast<char*>(records_.data()), static_cast<std::streamsize>(count * sizeof(Record)));
  if (!stream || hash != hash_of(records_)) records_.clear();
  sorted_ = records_.size();
}

uint64_t CheckedImages::key_of(const Path& image, Orientation orientation) {
  struct stat status = {};
  stat(image.c_str(), &status);
  std::error_code no_working_directory;
  return std::hash<std::string>()(fmt::format("{} {} {} {} {}", static_cast<int>(orientation), status.st_size,
                                              status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                                              absolute(image, no_working_directory).lexically_normal().native()));
}

std::optional<CheckedImages::Record> CheckedImages::find(uint64_t key) const {
  const auto sorted = std::span(records_).first(sorted_);
  const auto found = std::ranges::lower_bound(sorted, key, {}, &Record::key);
  return found != sorted.end() && found->key == key ? std::optional(*found) : std::nullopt;
}

void CheckedImages::add(std::span<const Record> records) {
  constexpr double seconds_between_saves = 30;
  if (records.empty()) return;
  if (records_.size() + records.size() > most_records) records_.resize(sorted_ = 0);  // most are of files long gone
  records_.insert(records_.end(), records.begin(), records.end());
  has_news_ = true;
  if (records_.size() > sorted_ + sorted_ / 8) sort_in();
  if (since_saved_.seconds() > seconds_between_saves) save();
}

void CheckedImages::sort_in() {
  std::ranges::sort(records_, {}, &Record::key);
  const auto same_file = [](const Record& one, const Record& other) { return one.key == other.key; };
  records_.erase(std::unique(records_.begin(), records_.end(), same_file), records_.end());
  sorted_ = records_.size();
}

void CheckedImages::save() {
  since_saved_ = {};
  if (!std::exchange(has_news_, false)) return;
  sort_in();
  if (file_.empty()) return;
  const uint64_t hash = hash_of(records_);
  const std::string_view pieces[] = {bytes_of(std::span(&hash, 1)), bytes_of<Record>(records_)};
  try {
    write_file(file_, pieces);
  } catch (const Error&) {
    file_.clear();  // do not try again in this run
  }
}

}  // namespace snugnet
