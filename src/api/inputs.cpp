#include "api/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "base/host_memory.hpp"
#include "base/text.hpp"
#include "tasks/task.hpp"

namespace snugnet {

bool machine_has_gpu() { return std::filesystem::exists("/dev/nvidiactl") || std::filesystem::exists("/dev/dxg"); }

bool is_auto_subdivisions(const std::pair<std::string, std::string>& setting) {
  return lower_case(trim(setting.first)) == "subdivisions" && lower_case(trim(setting.second)) == "auto";
}

bool wants_auto_subdivisions(const Options& options) {
  return std::ranges::any_of(options.overrides, is_auto_subdivisions);
}

Bytes host_budget(const Options& options) { return options.host_memory.value_or(total_host_memory() / 2); }

std::vector<Override> file_overrides(const Options& options) {
  std::vector<Override> overrides;
  for (const auto& setting : options.overrides) {
    if (!is_auto_subdivisions(setting)) overrides.push_back({setting.first, setting.second});
  }
  return overrides;
}

ModelSource read_model_source(const Path& file, const Options& options) {
  return {file.string(), read_model_text(file), file_overrides(options)};
}

Model parse_model_with_head(const ModelSource& source, const Warn& warn) {
  Model model = parse_model(source, warn);
  tasks::require_head(model.network, source.name);
  return model;
}

Model read_model(const Path& file, const Options& options) {
  return parse_model_with_head(read_model_source(file, options), options.warn);
}

Audit audit_for(const Options& options) {
  Audit audit = options.warn;
  audit.note = options.note;
  return audit;
}

std::string answers_of(const Path& model, const Options& options) {
  return std::string(tasks::task_of(read_model(model, options).network).traits.outputs);
}

uint64_t choose_seed(const Options& options) {
  if (options.seed) return *options.seed;
  return options.deterministic ? 0 : std::random_device()();
}

bool wants_any_device(const Options& options) { return lower_case(options.device) == "auto"; }

std::optional<int> chosen_gpu(const Options& options) {
  const std::string device = lower_case(options.device);
  if (device == "cpu") return std::nullopt;
  if (device == "auto" || device == "cuda") return options.gpus.empty() ? 0 : options.gpus.front();
  const auto index = device.starts_with("cuda:") ? parse_integer(std::string_view(device).substr(5)) : std::nullopt;
  if (!index || *index < 0 || *index > INT32_MAX) {
    throw InputError(fmt::format("'{}' is not a device", options.device),
                     "Choose auto, cpu, cuda, or cuda:N for GPU number N.");
  }
  return static_cast<int>(*index);
}

std::unique_ptr<Backend> choose_backend(const Options& options) {
  const std::optional<int> gpu = chosen_gpu(options);
  const BackendSettings settings = {gpu.value_or(0), options.deterministic};
  if (!wants_any_device(options)) return open_backend(gpu ? "cuda" : "cpu", settings);
  try {
    return open_backend("cuda", settings);
  } catch (const NoSuchDevice& absent) {
    if (machine_has_gpu()) options.warn(fmt::format("using the CPU, because {}", absent.what()));
    return open_backend("cpu", settings);
  }
}

DataType choose_precision(const Options& options, const Device& device) {
  const std::string precision = lower_case(options.precision);
  if (precision == "auto") return device.best_precision;
  for (const DataType type : {DataType::fp32, DataType::bf16, DataType::fp16}) {
    if (precision == name_of(type)) return type;
  }
  throw InputError(fmt::format("'{}' is not a precision", options.precision), "Choose auto, fp32, bf16 or fp16.");
}

}  // namespace snugnet
