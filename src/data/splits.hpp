#pragma once

// Which images are for training, and which for validation.

#include <optional>
#include <span>
#include <vector>

#include "base/file.hpp"

namespace snugnet {

enum class SplitName : uint8_t { training, validation, test };

/// What a word of the name says, as in "valid", "train2017" or "instances_Test.json".
std::optional<SplitName> split_named_in(const Path& name);

/// The same for the nearest part of the path below `root` that has such a word.
std::optional<SplitName> split_of(const Path& path, const Path& root);

/// In lower case, and without such words, so that it is the same for each split of one data set.
std::string without_split_words(const Path& path);

struct SplitPaths {
  std::vector<Path> training, validation, test;

  const std::vector<Path>& for_scoring() const { return validation.empty() ? test : validation; }
};

/// Of the folders or files in one folder. A name must say no more than its split, as "val2017" and "test_images" do, or
/// have its counterpart, as in "pets_train" and "pets_test". So "test_tube" is none.
SplitPaths find_splits(std::span<const Path> siblings);

/// Of a data set without a validation set, one image in this many is held out.
inline constexpr int hold_out_one_in = 5;

/// By the name of the image's source alone. So it stays on its side as the set grows, moves or is exported anew, and
/// Roboflow's augmented copies of one source stay together. Stored runs rely on this rule.
bool is_held_out(const Path& image);

}  // namespace snugnet
