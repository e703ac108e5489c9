#include "data/joint_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"

namespace snugnet {
namespace {

struct NamedJoint {
  std::string name;
  std::array<size_t, 2> columns;  // of x and y
};

/// In the order of their x columns. Each column's axis is its name's last letter, or else its first.
std::vector<NamedJoint> pair_columns(std::span<const std::string> header, bool axis_last) {
  std::map<std::string, size_t> columns;
  std::vector<std::string> words;
  for (const std::string& name : header) {
    words.push_back(fmt::format("{}", fmt::join(split(lower_case(name), " _-.:[]()"), "_")));
    columns.emplace(words.back(), words.size() - 1);
  }
  std::vector<NamedJoint> joints;
  for (size_t column = 0; column < words.size(); ++column) {
    std::string word = words[column];
    const size_t axis = axis_last ? word.size() - 1 : 0;
    if (word.empty() || word[axis] != 'x') continue;
    word[axis] = 'y';
    const auto y = columns.find(word);
    if (y != columns.end())
      joints.push_back({fmt::format("{}", fmt::join(split(word.erase(axis, 1), "_"), "_")), {column, y->second}});
  }
  return joints;
}

/// The number in a name such as 3, kp3 or joint_3, and the word before it.
std::optional<std::pair<std::string, int64_t>> numbering_of(const NamedJoint& joint) {
  const size_t digits = joint.name.find_last_not_of("0123456789") + 1;
  const auto number = parse_integer(joint.name.substr(digits));
  return number ? std::optional(std::pair(joint.name.substr(0, digits), *number)) : std::nullopt;
}

bool are_numbered(std::span<const NamedJoint> joints) {
  const auto first = numbering_of(joints.front());
  return first && std::ranges::all_of(joints, [&](const NamedJoint& joint) {
           const auto own = numbering_of(joint);
           return own && own->first == first->first;
         });
}

void sort_as(std::span<const std::string> names, std::vector<NamedJoint>& joints, const Location& where) {
  const auto place = [&](const NamedJoint& joint) { return std::ranges::find(names, joint.name); };
  for (const NamedJoint& joint : joints) {
    if (place(joint) != names.end()) continue;
    throw InputError(where, fmt::format("the training set has no joint named {}", excerpt(joint.name)),
                     fmt::format("Name the columns as there: {}.", fmt::join(names, ", ")));
  }
  std::ranges::stable_sort(joints, {}, place);
}

}  // namespace

std::optional<JointColumns> read_joint_columns(std::span<const std::string> header,
                                               std::span<const std::string> known_names, const Location& where) {
  std::vector<NamedJoint> joints = pair_columns(header, true);
  if (auto axis_first = pair_columns(header, false); axis_first.size() > joints.size()) joints = std::move(axis_first);
  std::vector<bool> is_coordinate(header.size());
  for (const NamedJoint& joint : joints) is_coordinate[joint.columns[0]] = is_coordinate[joint.columns[1]] = true;
  JointColumns found;
  for (size_t column = 0; column < header.size(); ++column) {
    if (!is_coordinate[column]) found.order.push_back(column);
  }
  if (found.order.size() > 1) std::erase_if(found.order, [&](size_t column) { return header[column].empty(); });
  if (joints.empty() || found.order.size() != 1) return std::nullopt;

  const bool numbered = are_numbered(joints);
  if (numbered) {
    std::ranges::stable_sort(joints, {}, numbering_of);
  } else if (!known_names.empty()) {
    sort_as(known_names, joints, where);
  }
  for (const NamedJoint& joint : joints) {
    found.order.insert(found.order.end(), joint.columns.begin(), joint.columns.end());
    if (!numbered) found.names.push_back(joint.name);
  }
  return found;
}

}  // namespace snugnet
