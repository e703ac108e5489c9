#include "data/splits.hpp"

#include <set>
#include <utility>

#include "base/checksum.hpp"
#include "base/text.hpp"
#include "data/folders.hpp"
#include "maths/random.hpp"

namespace snugnet {
namespace {

bool ends_as_image(std::string_view name) {
  return name.find('_') != std::string::npos &&
         is_named_as_image("source." + std::string(name.substr(name.rfind('_') + 1)));
}

/// Roboflow makes cat_jpg.rf.HASH.jpg of cat.jpg, and does so again each time that an export is uploaded.
std::string source_name(const Path& image) {
  std::string name = image.stem();
  size_t mark = name.find("-rf-");
  if (mark == std::string::npos || !ends_as_image(name.substr(0, mark))) mark = name.find(".rf.");
  if (mark == std::string::npos) return name;
  name.resize(mark);
  while (ends_as_image(name)) name.resize(name.rfind('_'));
  return name;
}

constexpr std::string_view word_breaks = "/_-. 0123456789";
constexpr std::string_view filler_words = "set data dataset images image imgs img split obj v txt";

std::optional<SplitName> split_word(std::string_view word) {
  for (const std::string_view filler : split(filler_words, " ")) {
    if (word.ends_with(filler) && filler.size() > 1) word.remove_suffix(filler.size());  // as in "trainset"
  }
  if (is_among(word, "train training trainval")) return SplitName::training;
  if (is_among(word, "val valid validation validate dev eval")) return SplitName::validation;
  return is_among(word, "test testing") ? std::optional(SplitName::test) : std::nullopt;
}

/// Those that say more than its split.
std::string other_words(const Path& path) {
  const std::string rest = without_split_words(path.filename());
  std::string words;
  for (const std::string_view word : split(rest, word_breaks)) words += is_among(word, filler_words) ? "" : word;
  return words;
}

}  // namespace

std::optional<SplitName> split_named_in(const Path& name) {
  const std::string text = lower_case(name.native());
  for (const std::string_view word : split(text, word_breaks)) {
    if (const auto own = split_word(word)) return own;
  }
  return std::nullopt;
}

std::string without_split_words(const Path& path) {
  const std::string text = lower_case(path.native());
  std::string rest;
  const char* kept_from = text.data();
  for (const std::string_view word : split(text, word_breaks)) {
    if (split_word(word)) rest.append(std::exchange(kept_from, word.data() + word.size()), word.data());
  }
  return rest + kept_from;
}

SplitPaths find_splits(std::span<const Path> siblings) {
  std::set<std::pair<std::string, bool>> named;  // and whether for training
  for (const Path& path : siblings) {
    if (const auto own = split_named_in(path.filename())) named.emplace(other_words(path), own == SplitName::training);
  }
  SplitPaths splits;
  for (const Path& path : siblings) {
    const auto own = split_named_in(path.filename());
    if (!own || !(other_words(path).empty() || named.contains({other_words(path), own != SplitName::training})))
      continue;
    (own == SplitName::training ? splits.training
     : own == SplitName::test   ? splits.test
                                : splits.validation)
        .push_back(path);
  }
  return splits;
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
