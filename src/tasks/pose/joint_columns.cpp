#include "tasks/pose/joint_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include <utility>
#include "base/text.hpp"

namespace snugnet {
namespace {

struct NamedJoint {
  std::string name;
  std::array<size_t, 2> columns;  // of x and y
};

enum class AxisPlace : uint8_t { own_word, last_letter, first_letter };

/// 0 for x and 1 for y, and the rest of the column's name.
std::optional<std::pair<int, std::string>> split_axis(const std::string& column, AxisPlace place) {
  const auto axis_of = [](std::string_view word) {
    return is_among(word, "x col column") ? 0 : is_among(word, "y row") ? 1 : -1;
  };
  const std::string name = lower_case(column);
  std::vector<std::string_view> words = split(name, " _-.:[]()");
  if (words.empty()) return std::nullopt;
  int axis = -1;
  if (place == AxisPlace::own_word) {
    const auto word = std::ranges::find_if(words, [&](std::string_view one) { return axis_of(one) >= 0; });
    if (word != words.end()) axis = axis_of(std::exchange(*word, ""));
  } else if (place == AxisPlace::last_letter) {
    axis = axis_of(words.back().substr(words.back().size() - 1));
    words.back().remove_suffix(1);
  } else {
    axis = axis_of(words.front().substr(0, 1));
    words.front().remove_prefix(1);
  }
  std::erase(words, "");
  return axis >= 0 ? std::optional(std::pair(axis, fmt::format("{}", fmt::join(words, "_")))) : std::nullopt;
}

/// In the order of their x columns. Where a name repeats, as in x,x,y,y, the nth x goes with the nth y.
std::vector<NamedJoint> pair_columns(std::span<const std::string> header, AxisPlace place) {
  std::vector<NamedJoint> with_x;
  std::multimap<std::string, size_t> y_columns;
  for (size_t column = 0; column < header.size(); ++column) {
    const auto parts = split_axis(header[column], place);
    if (parts && parts->first == 0) with_x.push_back({parts->second, {column}});
    if (parts && parts->first == 1) y_columns.emplace(parts->second, column);
  }
  std::vector<NamedJoint> joints;
  for (const auto& [name, columns] : with_x) {
    const auto y = y_columns.lower_bound(name);
    if (y == y_columns.end() || y->first != name) continue;
    joints.push_back({name, {columns[0], y->second}});
    y_columns.erase(y);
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

/// `names` are empty for coordinates. Nothing if a column may say which joints are visible: to pass over that would
/// misread them.
std::optional<size_t> image_column(std::span<const std::string> names) {
  const auto first_with = [&](std::string_view parts) -> std::optional<size_t> {
    for (const std::string_view part : split(parts, " ")) {
      const auto found =
          std::ranges::find_if(names, [&](const std::string& name) { return name.find(part) != std::string::npos; });
      if (found != names.end()) return found - names.begin();
    }
    return std::nullopt;
  };
  const auto is_named = [](const std::string& name) { return !name.empty(); };
  if (std::ranges::count_if(names, is_named) == 1) return std::ranges::find_if(names, is_named) - names.begin();
  const auto is_visibility = [](const std::string& name) {
    return name.ends_with('v') || (name.starts_with('v') && name.size() < 5);
  };
  if (first_with("vis occl") || std::ranges::any_of(names, is_visibility)) return std::nullopt;
  if (std::ranges::none_of(names, is_named)) return 0;
  return first_with("file path image img name");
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
  std::vector<NamedJoint> joints;
  for (const AxisPlace place : {AxisPlace::own_word, AxisPlace::last_letter, AxisPlace::first_letter}) {
    if (auto paired = pair_columns(header, place); paired.size() > joints.size()) joints = std::move(paired);
  }
  std::vector<bool> is_coordinate(header.size());
  for (const NamedJoint& joint : joints) is_coordinate[joint.columns[0]] = is_coordinate[joint.columns[1]] = true;
  std::vector<std::string> others(header.size());
  for (size_t column = 0; column < header.size(); ++column) {
    if (!is_coordinate[column]) others[column] = lower_case(header[column]);
  }
  const std::optional<size_t> image = image_column(others);
  if (joints.empty() || !image || is_coordinate[*image]) return std::nullopt;

  JointColumns found = {{*image}};
  const bool numbered = are_numbered(joints);
  const bool named = !numbered && !joints.front().name.empty();
  if (numbered) {
    std::ranges::stable_sort(joints, {}, numbering_of);
  } else if (named && !known_names.empty()) {
    sort_as(known_names, joints, where);
  }
  for (const NamedJoint& joint : joints) {
    found.order.insert(found.order.end(), joint.columns.begin(), joint.columns.end());
    if (named) found.names.push_back(joint.name);
  }
  return found;
}

}  // namespace snugnet
