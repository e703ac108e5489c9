#include "report/image_ids.hpp"

#include "base/file.hpp"
#include "base/text.hpp"

namespace snugnet::darknet {
namespace {

template <class Id>
bool are_distinct(const std::map<Path, Id>& ids) {
  std::map<Id, Path> owners;
  for (const auto& [image, id] : ids) {
    const Path whole = absolute(image).lexically_normal();
    if (owners.try_emplace(id, whole).first->second != whole) return false;
  }
  return true;
}

Path common_folder(std::span<const Path> images) {
  Path common = absolute(images.front()).lexically_normal().parent_path();
  for (const Path& image : images) {
    while (*absolute(image).lexically_normal().lexically_relative(common).begin() == "..")
      common = common.parent_path();
  }
  return common;
}

}  // namespace

ImageIds::ImageIds(std::span<const Path> images) {
  for (const Path& image : images) {
    const std::string stem = names[image] = image.stem();
    if (const auto number = parse_integer(stem.substr(stem.rfind('_') + 1))) numbers[image] = *number;
  }
  if (numbers.size() < names.size() || !are_distinct(numbers)) numbers.clear();
  for (const bool with_ending : {false, true}) {
    if (are_distinct(names)) return;
    const Path common = common_folder(images);
    for (auto& [image, name] : names) {
      Path relative = absolute(image).lexically_normal().lexically_relative(common);
      name = with_ending ? relative : relative.replace_extension();
    }
  }
}

}  // namespace snugnet::darknet
