#include "formats/darknet/cfg.hpp"

#include "formats/darknet/cfg_editor.hpp"
#include "fuzz/harness.hpp"
#include "graph/edits.hpp"
#include "graph/shape_inference.hpp"

namespace snugnet::fuzz::target {

/// A model file, then values for --set. It is read for training, and edited.
void darknet_cfg(std::string_view input) {
  const std::string_view bytes = take_part(input);
  const std::vector<Override> overrides = overrides_in(input);
  const auto read = [](std::string_view file, std::span<const Override> values) {
    return parse_darknet_cfg(text_of(file), "net.cfg", values, ignore_warning);
  };
  std::optional<std::string> edited;
  if (!overrides.empty()) accepts([&] { edited = edit_darknet_cfg(bytes, "net.cfg", overrides); });

  const Model model = read(bytes, overrides);
  require(parameter_count(model.network) >= 0, "parameters can be counted");
  require(!model.recipe.training_sizes(model.network.input.size()).empty(), "there is a size to train at");
  with_classes(model.network, 2);

  // The file cannot say which of two keys came from --set, so only the networks are compared.
  if (Model again; edited && accepts([&] { again = read(*edited, {}); })) {
    require(std::ranges::equal(infer_shapes(again.network), infer_shapes(model.network)),
            "an edited file gives the network that --set gives");
  }
}

}  // namespace snugnet::fuzz::target
