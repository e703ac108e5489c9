#include "job/devices.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/text.hpp"

namespace snugnet {

bool machine_has_gpu() { return std::filesystem::exists("/dev/nvidiactl") || std::filesystem::exists("/dev/dxg"); }

bool wants_any_device(const JobSettings& settings) { return lower_case(settings.device) == "auto"; }

std::optional<int> chosen_gpu(const JobSettings& settings) {
  const std::string device = lower_case(settings.device);
  if (device == "cpu") return std::nullopt;
  if (device == "auto" || device == "cuda") return settings.gpus.empty() ? 0 : settings.gpus.front();
  const auto index = device.starts_with("cuda:") ? parse_integer(std::string_view(device).substr(5)) : std::nullopt;
  if (!index || *index < 0 || *index > INT32_MAX) {
    throw InputError(fmt::format("'{}' is not a device", settings.device),
                     "Choose auto, cpu, cuda, or cuda:N for GPU number N.");
  }
  return static_cast<int>(*index);
}

bool wants_cpu(const JobSettings& settings) { return !settings.card && !chosen_gpu(settings); }

std::unique_ptr<Backend> choose_backend(const JobSettings& settings) {
  const std::optional<int> gpu = chosen_gpu(settings);
  const BackendSettings opening = {gpu.value_or(0), settings.deterministic};
  if (!wants_any_device(settings)) return open_backend(gpu ? "cuda" : "cpu", opening);
  try {
    return open_backend("cuda", opening);
  } catch (const NoSuchDevice& absent) {
    if (machine_has_gpu()) settings.warn(fmt::format("using the CPU, because {}", absent.what()));
    return open_backend("cpu", opening);
  }
}

DataType choose_precision(const JobSettings& settings, const Device& device) {
  const std::string precision = lower_case(settings.precision);
  if (precision == "auto") return device.best_precision;
  for (const DataType type : {DataType::fp32, DataType::bf16, DataType::fp16}) {
    if (precision == name_of(type)) return type;
  }
  throw InputError(fmt::format("'{}' is not a precision", settings.precision), "Choose auto, fp32, bf16 or fp16.");
}

}  // namespace snugnet
