#include "train/run_identity.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "data/image_marks.hpp"
#include "formats/model_changes.hpp"
#include "tasks/task.hpp"

namespace snugnet {
namespace {

std::string data_difference(const RunRecord& stored, const DataSets& data) {
  if (const std::optional<RenamedLabel> label = data.first_renamed(stored.names)) {
    return fmt::format("{} {} is {} in {} (was {})", data.task().traits.label, label->index, excerpt(label->is),
                       data.file().path.string(), excerpt(label->was));
  }
  const ImageSet* training = data.training();
  if (training == nullptr || stored.image_marks.empty() || is_marked_set(*training, stored.image_marks)) return "";
  const int64_t found = count_marked(*training, stored.image_marks);
  return fmt::format("the training images are others: of {} that the run noted, {} has {}", stored.image_marks.size(),
                     data.file().path.string(), found);
}

}  // namespace

RunRecord record_of(const ModelSource& source, const Recipe& recipe, const DataSets& data) {
  return {.model = {Path(source.name).filename(), source.text, source.overrides},
          .names = data.given_names(),
          .batch = recipe.batch(),
          .mini_batch = recipe.mini_batch,
          .image_marks = mark_images(*data.training()),
          .held_out = data.file().holds_out};
}

RunDifferences::RunDifferences(const RunRecord& stored, const ModelSource& source, const Model& model,
                               const DataSets& data) {
  const std::optional<std::string> graph = graph_difference(stored.model, source);
  kind = graph ? *graph : data_difference(stored, data);
  if (!kind.empty()) return;
  const Model was = parse_model(stored.model, [](const std::string&) {});
  std::vector<std::string> changes;
  const auto compare = [&](std::string_view key, int64_t then, int64_t now) {
    if (then == now) return;
    changes.push_back(fmt::format("{}={} (was {})", key, now, then));
    shape_keys.emplace_back(key);
    undo += fmt::format("{}--set {}={}", undo.empty() ? "" : " ", key, then);
  };
  compare("batch", stored.batch, model.recipe.batch());
  compare("width", was.network.input.width, model.network.input.width);
  compare("height", was.network.input.height, model.network.input.height);
  compare("letter_box", was.recipe.letterbox, model.recipe.letterbox);
  shape = fmt::format("{}", fmt::join(changes, ", "));
  settings = fmt::format("{}", fmt::join(changed_settings(stored.model, source), ", "));
}

}  // namespace snugnet
