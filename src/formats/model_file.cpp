#include "formats/model_file.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/built_in/description.hpp"
#include "formats/built_in/family.hpp"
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

struct Dialect {
  bool (*is_written_in)(std::string_view text);
  decltype(&parse_darknet_cfg) parse;
  decltype(&cfg::model_sections) sections;
};

constexpr Dialect dialects[] = {
    {built_in::is_description, built_in::parse_description, built_in::description_sections},
    {is_cuda_cnn_config, parse_cuda_cnn_config, cuda_cnn_sections},
    {[](std::string_view) { return true; }, parse_darknet_cfg, cfg::model_sections},
};

const Dialect& dialect_of(std::string_view text) {
  return *std::ranges::find_if(dialects, [&](const Dialect& dialect) { return dialect.is_written_in(text); });
}

}  // namespace

bool ModelSource::is_built_in() const { return built_in::is_description(text); }

std::string read_model_text(const Path& path) {
  if (std::error_code absent; !is_regular_file(path, absent)) {
    const std::string name = (built_in::is_size(path.native()) ? "detector-" : "") + path.string();
    if (std::optional<std::string> text = built_in::description_of(name)) return std::move(*text);
    if (!exists(path, absent) && !path.has_extension() && !path.has_parent_path()) {
      throw InputError(
          {name}, "there is no such model file, and no such built-in model",
          fmt::format("Check the path. The built-in models are {}.", fmt::join(built_in::model_names(), ", ")));
    }
  }
  for (const auto& [endings, kind] : foreign_models) {
    if (!is_among(lower_case(path.extension().string()), endings) || !exists(path)) continue;
    throw InputError({path.string()}, fmt::format("this is {}, which Snugnet cannot read as a model", kind),
                     "MODEL is a built-in model, a Darknet .cfg file or a CUDA-CNN config, and WEIGHTS is .weights or "
                     ".safetensors.");
  }
  return read_text_file(path, "model file");
}

Model parse_model(const ModelSource& source, const Warn& warn) {
  const auto& [name, text, overrides] = source;
  return dialect_of(text).parse(text, name, overrides, warn);
}

Model read_model_file(const Path& path, std::span<const Override> overrides, const Warn& warn) {
  return parse_model({path.string(), read_model_text(path), {overrides.begin(), overrides.end()}}, warn);
}

std::vector<cfg::Section> sections_of(const ModelSource& source) {
  const auto& [name, text, overrides] = source;
  return dialect_of(text).sections(text, name, overrides, [](const std::string&) {});
}

}  // namespace snugnet
