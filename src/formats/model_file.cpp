#include "formats/model_file.hpp"

#include "formats/cuda_cnn_config.hpp"
#include "formats/darknet_cfg.hpp"

namespace snugnet {

Model read_model_file(const Path& path, std::span<const Override> overrides, const Warn& warn) {
  const std::string text = read_text_file(path, "model file");
  return (is_cuda_cnn_config(text) ? parse_cuda_cnn_config : parse_darknet_cfg)(text, path.string(), overrides, warn);
}

}  // namespace snugnet
