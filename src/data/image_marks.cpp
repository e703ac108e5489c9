#include "data/image_marks.hpp"

#include <algorithm>

#include "base/checksum.hpp"

namespace snugnet {
namespace {

uint64_t name_part(const ImageSet& set, int64_t index) { return checksum_of(set.name(index)); }

uint64_t mark_of(const ImageSet& set, int64_t index) {
  return name_part(set, index) << 32U | checksum_of(set.stored_bytes(index));
}

}  // namespace

std::vector<uint64_t> mark_images(const ImageSet& set) {
  const int64_t count = std::min<int64_t>(set.size(), 32);
  std::vector<uint64_t> marks(count);
  for (int64_t index = 0; index < count; ++index) marks[index] = mark_of(set, index * set.size() / count);
  return marks;
}

int64_t count_marked(const ImageSet& set, std::span<const uint64_t> marks) {
  std::vector<uint64_t> sought(marks.begin(), marks.end());
  for (int64_t index = 0; index < set.size() && !sought.empty(); ++index) {
    const uint64_t name = name_part(set, index);
    // Only a namesake is opened.
    if (std::ranges::any_of(sought, [&](uint64_t mark) { return mark >> 32U == name; }))
      std::erase(sought, mark_of(set, index));
  }
  return std::ssize(marks) - std::ssize(sought);
}

bool is_marked_set(const ImageSet& set, std::span<const uint64_t> marks) {
  return !marks.empty() && 2 * count_marked(set, marks) >= std::ssize(marks);
}

}  // namespace snugnet
