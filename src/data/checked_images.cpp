#include "data/checked_images.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>

namespace snugnet {
namespace {

using Record = CheckedImages::Record;

/// The file is sealed records, in any order. Another layout needs another name.
constexpr const char* file_name = ".checked-images";
constexpr int64_t most_records = 1 << 22;
constexpr int64_t at_once = 1 << 16;

/// Mixes the rest into the key, or out of it again. So a record that is damaged anywhere is the record of no file.
Record sealed(Record record) {
  constexpr uint64_t odd = 0x9E3779B97F4A7C15;
  record.key ^= odd * (uint64_t{record.height} << 32 | uint64_t{record.width} << 1 | record.turned);
  return record;
}

bool precedes(const Record& one, const Record& other) { return one.key < other.key; }

}  // namespace

CheckedImages::CheckedImages(const Path& folder) : file_(folder.empty() ? Path() : folder / file_name) {
  std::error_code absent;
  const auto found = static_cast<int64_t>(file_size(file_, absent) / sizeof(Record));
  if (absent) return;
  const int64_t count = found < most_records ? found : 0;  // most are then of files long gone
  resize_file(file_, count * sizeof(Record), absent);      // a kill may have left half of one
  std::ifstream stream(file_, std::ios::binary);
  for (int64_t first = 0; first < count; first += at_once) {
    std::vector<Record> records(std::min(at_once, count - first));
    if (!stream.read(reinterpret_cast<char*>(records.data()),
                     static_cast<std::streamsize>(std::span(records).size_bytes())))
      return;
    std::ranges::transform(records, records.begin(), sealed);
    index(records);
  }
}

uint64_t CheckedImages::key_of(const Path& image, Orientation orientation) {
  struct stat status = {};
  stat(image.c_str(), &status);
  std::error_code no_working_directory;
  return std::hash<std::string>()(fmt::format("{} {} {} {} {}", static_cast<int>(orientation), status.st_size,
                                              status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                                              absolute(image, no_working_directory).lexically_normal().native()));
}

std::optional<Record> CheckedImages::find(uint64_t key) const {
  const auto recent = std::ranges::lower_bound(recent_, key, {}, &Record::key);
  if (recent != recent_.end() && recent->key == key) return *recent;
  for (int64_t first = 0, end = older_->size(); first < end;) {
    const int64_t middle = (first + end) / 2;
    const Record record = older_->read(middle, 1).front();
    if (record.key == key) return record;
    if (record.key < key) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return std::nullopt;
}

void CheckedImages::add(std::span<const Record> records) {
  if (records.empty() || older_->size() >= most_records) return;
  index(records);
  std::ofstream stream(file_, std::ios::binary | std::ios::app);
  for (const Record& record : records) {
    const Record stored = sealed(record);
    stream.write(reinterpret_cast<const char*>(&stored), sizeof stored);
  }
}

void CheckedImages::index(std::span<const Record> records) {
  const auto added = recent_.insert(recent_.end(), records.begin(), records.end());
  std::sort(added, recent_.end(), precedes);
  std::inplace_merge(recent_.begin(), added, recent_.end(), precedes);
  if (std::ssize(recent_) < at_once) return;

  auto merged = std::make_unique<SpilledList<Record>>();
  auto next = recent_.cbegin();
  for (int64_t first = 0; first < older_->size(); first += at_once) {
    for (const Record& record : older_->read(first, std::min(at_once, older_->size() - first))) {
      while (next != recent_.cend() && precedes(*next, record)) merged->push_back(*next++);
      merged->push_back(record);
    }
  }
  merged->append({next, recent_.cend()});
  older_ = std::move(merged);
  recent_.clear();
}

}  // namespace snugnet
