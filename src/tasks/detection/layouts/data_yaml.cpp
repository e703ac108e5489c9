#include "tasks/detection/layouts/data_yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>

#include "base/encoding.hpp"
#include "data/data_file.hpp"
#include "data/folders.hpp"
#include "tasks/detection/layouts/class_table.hpp"

namespace snugnet {
namespace {

/// The keys of the file, in lower case, since CVAT writes a subset's name as it was typed.
class YamlKeys {
 public:
  explicit YamlKeys(const Path& file) : file_(file.string()) {
    const std::string text = read_text_file(file, "data.yaml", most_yaml_bytes);
    const YAML::Node top = parse(text);
    if (!top.IsMap()) throw InputError({file_}, "this is no data.yaml", "One has the keys train, val and names.");
    for (const auto& entry : top) {
      const std::string key = lower_case(entry.first.Scalar());
      values_.erase(key);
      if (!entry.second.IsNull()) values_.emplace(key, entry.second);
    }
  }

  /// The value of the first of these keys that has one.
  const YAML::Node* find(std::string_view keys) const {
    for (const std::string_view key : split(keys, " ")) {
      if (const auto found = values_.find(key); found != values_.end()) return &found->second;
    }
    return nullptr;
  }

  Location where(const YAML::Node& node) const { return {file_, node.Mark().line + 1}; }

  std::string text(const YAML::Node& node) const {
    if (!node.IsScalar()) {
      throw InputError(
          where(node),
          fmt::format("expected a name or a path, but found {}", node.IsNull() ? "nothing" : "a list or a map"),
          "Put it in quotes if it is null, or holds a colon or brackets.");
    }
    require_utf8(node.Scalar(), where(node));
    return node.Scalar();
  }

  int64_t number(const YAML::Node& node, int64_t least, std::string_view what) const {
    const auto value = parse_integer(trim(node.Scalar()));
    if (value && *value >= least && *value <= most_layout_classes) return *value;
    throw InputError(where(node), fmt::format("{} is {}", what, excerpt(node.Scalar())),
                     fmt::format("Write a whole number from {} to {}.", least, with_thousands(most_layout_classes)));
  }

 private:
  YAML::Node parse(std::string_view text) const {
    std::string lines;  // the library does not know the lone carriage return
    for (const std::string_view line : split_lines(text)) (lines += line) += '\n';
    try {
      return YAML::Load(lines);
    } catch (const YAML::Exception& fault) {
      throw InputError(
          {file_, fault.mark.line + 1}, "this is not valid YAML: " + fault.msg,
          "Use plain spaces, not tabs or no-break ones; close each bracket; and put Windows' paths in single quotes.");
    }
  }

  std::string file_;
  std::map<std::string, YAML::Node, std::less<>> values_;
};

std::vector<std::string> numbered_names(const YamlKeys& keys, const YAML::Node& map) {
  std::vector<std::string> names(map.size());
  for (const auto& entry : map) {
    const int64_t index = keys.number(entry.first, 0, "a class's number");
    if (index >= std::ssize(names) || !names[index].empty()) {
      throw InputError(keys.where(entry.first),
                       fmt::format("there are {} names, so none can be {} {}", names.size(),
                                   index < std::ssize(names) ? "a second class" : "class", index),
                       "Number them from 0, each once and with no gap.");
    }
    names[index] = class_name(keys.text(entry.second), keys.where(entry.second));
  }
  return names;
}

std::vector<std::string> yaml_names(const YamlKeys& keys) {
  std::vector<std::string> names;
  const YAML::Node* listed = keys.find("names");
  if (listed != nullptr && listed->IsScalar()) {
    throw InputError(keys.where(*listed), "`names` is neither a list nor a map", "Write it like names: [cat, dog].");
  }
  if (listed != nullptr && listed->IsMap()) names = numbered_names(keys, *listed);
  if (listed != nullptr && listed->IsSequence()) {
    for (const YAML::Node& name : *listed) names.push_back(class_name(keys.text(name), keys.where(name)));
  }
  const YAML::Node* count = keys.find("nc");
  const int64_t classes = count != nullptr ? keys.number(*count, 1, "`nc`") : std::ssize(names);
  if (names.empty() || std::ssize(names) == classes) return with_numbered_rest(std::move(names), classes);
  throw InputError(keys.where(*count),
                   fmt::format("`nc` is {}, but `names` has {}", classes, counted(std::ssize(names), "name", "names")),
                   "Make them agree, or leave out `nc`.");
}

int64_t keypoint_values(const YamlKeys& keys) {
  const YAML::Node* shape = keys.find("kpt_shape");
  if (shape == nullptr) return 0;
  if (!shape->IsSequence() || shape->size() != 2)
    throw InputError(keys.where(*shape), "`kpt_shape` is not two numbers", "Write it like kpt_shape: [17, 3].");
  return keys.number((*shape)[0], 1, "the count of keypoints") * keys.number((*shape)[1], 1, "a keypoint's length");
}

/// Finds the folders and lists that the splits name.
class SplitFinder {
 public:
  SplitFinder(const YamlKeys& keys, const Path& file, const Audit& audit)
      : keys_(keys), folder_(folder_of(file)), audit_(audit) {
    if (const YAML::Node* stated = keys.find("path")) {
      const Path path = to_path(keys.text(*stated));
      roots_ = {folder_ / path, path, "datasets" / path, "../datasets" / path};
    }
    roots_.insert(roots_.begin() + (roots_.empty() ? 0 : 1), folder_);
  }

  /// Empty if the split is absent; or if it cannot be found, and is not `needed`.
  std::vector<Path> find(std::string_view names, bool needed) {
    const YAML::Node* split = keys_.find(names);
    if (split == nullptr) return {};
    std::vector<Path> found;
    for (const YAML::Node& entry :
         split->IsSequence() ? std::vector<YAML::Node>(split->begin(), split->end()) : std::vector{*split}) {
      const std::string written = keys_.text(entry);
      if (trim(written).empty()) continue;
      const std::optional<Path> path = locate(written, keys_.where(entry));
      if (!path && !needed) return {};
      if (!path) {
        throw InputError(keys_.where(entry), fmt::format("cannot find {}", excerpt(written)),
                         keys_.find("download") != nullptr
                             ? "Snugnet never runs `download`. Fetch the data yourself, and put it beside this file."
                             : "Write it from this file's folder, or set `path` to the data set's.");
      }
      found.push_back(*path);
    }
    return found;
  }

  const Path& root() const { return roots_.front(); }

 private:
  std::optional<Path> locate(const std::string& written, const Location& where) {
    const Path path = to_path(trim(written)).lexically_normal();
    std::error_code absent;
    // Roboflow writes ../train/images for what lies beside the file. Above it may be another export's.
    if (path.native().starts_with("../") && roots_.size() == 1) {
      const Path beside = (folder_ / path.native().substr(3)).lexically_normal();
      splits_lie_beside_ = splits_lie_beside_ || exists(beside, absent);
      if (splits_lie_beside_) return exists(beside, absent) ? std::optional(beside) : std::nullopt;
    }
    for (Path& root : roots_) {
      if (!exists(root / path, absent)) continue;
      std::swap(root, roots_.front());  // the other splits belong with this one
      return (roots_.front() / path).lexically_normal();
    }
    if (exists(path, absent)) return path;
    for (size_t slash = path.native().find('/'); slash < path.native().size() - 1;
         slash = path.native().find('/', slash + 1)) {
      const Path moved = (folder_ / path.native().substr(slash + 1)).lexically_normal();
      // Two splits whose folders are gone must not become one.
      if (!exists(moved, absent) || moved_.try_emplace(moved, path).first->second != path) continue;
      audit_.note_moved(where, written, moved);
      return moved;
    }
    return std::nullopt;
  }

  const YamlKeys& keys_;
  Path folder_;
  const Audit& audit_;
  std::vector<Path> roots_;     // the likeliest first
  std::map<Path, Path> moved_;  // what was written for each
  bool splits_lie_beside_ = false;
};

/// Unlike in Darknet, a file in `labels` comes before one beside the image.
std::optional<Path> find_yaml_labels(const Path& image) {
  const std::optional<Path> parallel = in_parallel_tree(Path(image).replace_extension(".txt"));
  return parallel && is_file(*parallel) ? parallel : find_labels(image);
}

}  // namespace

bool is_data_yaml(const Path& file) {
  if (!has_ending(file, ".yaml .yml")) return false;
  if (lower_case(file.stem().native()) == "data") return true;
  try {
    const YamlKeys keys(file);
    return keys.find("train") != nullptr && keys.find("names nc") != nullptr;
  } catch (const InputError&) {
    return false;
  }
}

Layout read_data_yaml(const Path& file, bool trains, const Audit& audit) {
  const YamlKeys keys(file);
  Layout layout = {.kind = "Ultralytics' layout",
                   .names = yaml_names(keys),
                   .find_labels = find_yaml_labels,
                   .unlabelled = Unlabelled::background,
                   .dialect = {.is_export = true, .drops_repeats = true, .keypoint_values = keypoint_values(keys)}};
  // Roboflow names all three splits, also those that it left empty.
  const YAML::Node* valid = keys.find("val");
  const bool may_lack = keys.find("roboflow") != nullptr || (valid != nullptr && valid->Scalar() == "../valid/images");
  SplitFinder splits(keys, file, audit);
  layout.training = splits.find("train", trains);
  layout.validation = splits.find("val valid validation", !may_lack);
  if (layout.validation.empty()) layout.validation = splits.find("test", false);
  if (layout.training.empty() && (trains || layout.validation.empty())) {
    splits.find("train", true);
    throw InputError({file.string()}, "it names no training images", "Add a line such as `train: images/train`.");
  }
  layout.root = splits.root();
  return layout;
}

}  // namespace snugnet
