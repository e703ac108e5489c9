#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace snugnet {

/// What the header of a CSV file says of its columns.
struct JointColumns {
  std::vector<size_t> order;       // the image's column, then those of x and y of each joint
  std::vector<std::string> names;  // the joints'; empty where they have only numbers
};

/// Understands names such as x0, nose_x and NoseY, in any order, beside a column for the image and others that it
/// passes over. Nothing for any other header. Numbered joints count by their numbers, and named ones as in
/// `known_names`, or else as they come. Throws InputError if the names are not the known ones.
std::optional<JointColumns> read_joint_columns(std::span<const std::string> header,
                                               std::span<const std::string> known_names, const Location& where);

}  // namespace snugnet
