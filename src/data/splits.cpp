#include "data/splits.hpp"

#include "base/checksum.hpp"
#include "base/text.hpp"
#include "data/folders.hpp"
#include "maths/random.hpp"

namespace snugnet {
namespace {

/// Roboflow makes cat_jpg.rf.HASH.jpg of cat.jpg, and does so again each time that an export is uploaded.
std::string source_name(const Path& image) {
  std::string name = image.stem();
  const size_t mark = std::min(name.find(".rf."), name.find("-rf-"));
  if (mark == std::string::npos) return name;
  name.resize(mark);
  for (size_t bar = name.rfind('_'); bar != std::string::npos; bar = name.rfind('_')) {
    if (!is_named_as_image("source." + name.substr(bar + 1))) break;
    name.resize(bar);
  }
  return name;
}

}  // namespace

std::optional<SplitName> split_named_in(const Path& name) {
  const std::string text = lower_case(name.native());
  for (const std::string_view word : split(text, "_-. 0123456789")) {
    if (is_among(word, "train training trainval")) return SplitName::training;
    if (is_among(word, "val valid validation validate dev eval")) return SplitName::validation;
    if (is_among(word, "test testing")) return SplitName::test;
  }
  return std::nullopt;
}

std::optional<SplitName> split_of(const Path& path, const Path& root) {
  std::optional<SplitName> nearest;
  for (const Path& name : path.lexically_relative(root)) {
    if (const auto own = split_named_in(name)) nearest = own;
  }
  return nearest;
}

bool is_held_out(const Path& image) {
  return Random(checksum_of(source_name(image)), Draw::hold_out).bits() % hold_out_one_in == 0;
}

}  // namespace snugnet
