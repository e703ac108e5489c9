#include "train/class_names.hpp"

#include <fmt/core.h>

#include <set>

#include "base/text.hpp"
#include "data/data_file.hpp"
#include "data/written_path.hpp"
#include "train/run_folder.hpp"

namespace snugnet {
namespace {

size_t line_count(const Path& file) {
  try {
    return split(read_text_file(file, "names file"), "\r\n").size();
  } catch (const InputError&) {
    return 0;
  }
}

/// The names in the only .names file beside the model that has the right number of them.
std::optional<std::vector<std::string>> names_beside(const Path& model, size_t classes) {
  std::set<std::vector<std::string>> fitting;
  std::vector<Path> unusable;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(absolute(model).parent_path(), unreadable)) {
    if (entry.path().extension() != ".names") continue;
    try {
      if (auto names = read_names(entry.path()); names.size() == classes) fitting.insert(std::move(names));
    } catch (const InputError&) {
      unusable.push_back(entry.path());  // no fault yet, as the user did not ask for this file
    }
  }
  for (const Path& file : unusable) {
    if (fitting.empty() && line_count(file) == classes) read_names(file);  // throws, with the line
  }
  return fitting.size() == 1 ? std::optional(*fitting.begin()) : std::nullopt;
}

}  // namespace

bool has_class_names(const tasks::Task& task, const std::optional<Path>& given, const Warn& warn) {
  if (given && !task.traits.has_classes)
    warn(fmt::format("{} has no classes, so --names has no effect", task.traits.model));
  return task.traits.has_classes;
}

std::vector<std::string> class_names(const std::optional<Path>& given, const TrainedModel& model, const Path& weights,
                                     size_t classes, const Warn& note) {
  if (given) {
    std::vector<std::string> names = read_names(*given);
    if (names.size() == classes) return names;
    throw InputError({given->string()},
                     fmt::format("it has {} names, but the model has {} classes", names.size(), classes),
                     "Give one name on each line, for each class.");
  }
  if (const Path kept = RunFolder::names_beside(weights); is_file(kept)) {
    if (std::vector<std::string> names = read_names(kept); names.size() == classes) return names;
  }
  if (model.names.size() == classes) {
    note(fmt::format("using the class names of the run that trained {}; --names gives others", weights.string()));
    return model.names;
  }
  const std::vector<std::string> numbered = with_numbered_rest({}, static_cast<int64_t>(classes));
  // A built-in model lies in no project's folder, so the names beside it would be another run's.
  return model.source.is_built_in() ? numbered : names_beside(model.source.name, classes).value_or(numbered);
}

}  // namespace snugnet
