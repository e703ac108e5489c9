#include "formats/model_file.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "formats/cuda_cnn/config.hpp"
#include "formats/darknet/cfg.hpp"

namespace snugnet {

namespace {

constexpr std::pair<std::string_view, std::string_view> foreign_models[] = {
    {".pt .pth .ckpt", "a PyTorch checkpoint"},
    {".onnx", "an ONNX model"},
    {".safetensors", "a safetensors file of weights"},
    {".h5 .keras .pb .tflite", "a TensorFlow model"},
    {".yaml .yml", "a YAML file"}};

}  // namespace

std::string read_model_text(const Path& path) {
  for (const auto& [endings, kind] : foreign_models) {
    if (!is_among(lower_case(path.extension().string()), endings) || !exists(path)) continue;
    throw InputError({path.string()}, fmt::format("this is {}, which Snugnet cannot read as a model", kind),
                     "MODEL is a Darknet .cfg file or a CUDA-CNN config, and WEIGHTS is .weights or .safetensors.");
  }
  return read_text_file(path, "model file");
}

Model parse_model(const ModelSource& source, const Warn& warn) {
  const auto& [name, text, overrides] = source;
  return (is_cuda_cnn_config(text) ? parse_cuda_cnn_config : parse_darknet_cfg)(text, name, overrides, warn);
}

Model read_model_file(const Path& path, std::span<const Override> overrides, const Warn& warn) {
  return parse_model({path.string(), read_model_text(path), {overrides.begin(), overrides.end()}}, warn);
}

std::vector<cfg::Section> sections_of(const ModelSource& source) {
  const auto& [name, text, overrides] = source;
  return (is_cuda_cnn_config(text) ? cuda_cnn_sections : cfg::model_sections)(text, name, overrides,
                                                                              [](const std::string&) {});
}

}  // namespace snugnet
