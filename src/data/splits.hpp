#pragma once

// Which images are for training, and which for validation.

#include <optional>

#include "base/file.hpp"

namespace snugnet {

enum class SplitName : uint8_t { training, validation, test };

/// What a word of the name says, as in "valid", "train2017" or "instances_Test.json".
std::optional<SplitName> split_named_in(const Path& name);

/// The same for the nearest part of the path below `root` that has such a word.
std::optional<SplitName> split_of(const Path& path, const Path& root);

/// Of a data set without a validation set, one image in this many is held out.
inline constexpr int hold_out_one_in = 5;

/// By the name of the image's source alone. So it stays on its side as the set grows, moves or is exported anew, and
/// Roboflow's augmented copies of one source stay together. Stored runs rely on this rule.
bool is_held_out(const Path& image);

}  // namespace snugnet
