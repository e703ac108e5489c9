#include "formats/cuda_cnn/config.hpp"

#include "fuzz/harness.hpp"
#include "graph/edits.hpp"

namespace snugnet::fuzz::target {

/// A config, then values for --set.
void cuda_cnn_config(std::string_view input) {
  const std::string_view text = take_part(input);
  if (!is_cuda_cnn_config(text)) return;
  const Model model = parse_cuda_cnn_config(text, "Config.txt", overrides_in(input), ignore_warning);
  require(is_one_of<ClassHead>(model.network.nodes.back().operation) && model.network.classes() > 0,
          "a config is a classifier");
  require(parameter_count(model.network) > 0, "its softmax has weights");
  with_classes(model.network, 2);
}

}  // namespace snugnet::fuzz::target
