#include "formats/built_in/description.hpp"

#include "formats/model_file.hpp"
#include "fuzz/harness.hpp"
#include "graph/edits.hpp"

namespace snugnet::fuzz::target {

/// A built-in model's description, then values for --set.
void description(std::string_view input) {
  const std::string text = text_of(take_part(input));
  if (!built_in::is_description(text)) return;
  const Model model = parse_model({"model", text, overrides_in(input)}, ignore_warning);
  require(is_one_of<AnchorFreeHead, ClassHead>(model.network.nodes.back().operation) && model.network.classes() > 0,
          "it is a detector or a classifier");
  require(parameter_count(model.network) > 0, "it has weights");
  require(!model.recipe.pretraining || model.recipe.pretraining->layers < model.network.layer_count(),
          "its head is not pretrained");
  with_classes(model.network, 2);
}

}  // namespace snugnet::fuzz::target
