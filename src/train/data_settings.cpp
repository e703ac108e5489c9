#include "train/data_settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "data/image_marks.hpp"

namespace snugnet {

const Override* find_override(const ModelSource& source, std::string_view key) {
  const auto found = std::find_if(source.overrides.rbegin(), source.overrides.rend(),
                                  [&](const Override& given) { return lower_case(trim(given.key)) == key; });
  return found == source.overrides.rend() ? nullptr : &*found;
}

bool settle(ModelSource& source, const std::string& key, const std::string& value) {
  if (find_override(source, key) != nullptr) return false;
  source.overrides.push_back({key, value});
  return true;
}

bool sets_classes(const ModelSource& source) {
  return find_override(source, "classes") != nullptr || find_override(source, "num_classes") != nullptr;
}

bool follow_classes(ModelSource& source, const Model& model, const DataSets& data, bool fixed, const Warn& note) {
  const int64_t classes = std::ssize(data.file().names);
  const int64_t own = model.network.classes();
  if (!data.file().decides_classes || classes == own) return false;
  if (fixed) {
    throw InputError({data.file().path.string()},
                     fmt::format("it has {}, but the model has {}", counted(classes, "class", "classes"), own),
                     data.training() != nullptr
                         ? "Leave out --set classes, and the model follows the data."
                         : "Score the weights on the classes that they learnt, under the same names.");
  }
  source.overrides.push_back({"classes", std::to_string(classes)});
  if (!source.is_built_in())
    note(fmt::format("using classes={} as in the data, in place of the model's {}", classes, own));
  return true;
}

bool make_room_for_targets(ModelSource& source, const Model& model, const DataSets& data, const Warn& note) {
  if (!data.file().decides_classes && !source.is_built_in()) return false;
  const size_t before = source.overrides.size();
  for (const auto& [key, value] : data.needed_settings(model)) {
    if (settle(source, key, value)) note(fmt::format("using {}={}, so that no image loses a target", key, value));
  }
  return source.overrides.size() > before;
}

void choose_anchors(ModelSource& source, const Model& model, const DataSets& data,
                    const std::optional<RunRecord>& earlier, const Warn& note) {
  const Override* kept = earlier ? find_override(earlier->model, "anchors") : nullptr;
  const bool keeps = kept != nullptr && is_marked_set(*data.training(), earlier->image_marks);
  source.overrides.push_back({"anchors", keeps ? kept->value : data.best_anchors(model)});
  note(fmt::format("using anchors={}, {}", source.overrides.back().value,
                   keeps ? "as the run has so far" : "fitted to the training boxes"));
}

}  // namespace snugnet
