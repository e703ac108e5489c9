#include "formats/safetensors/weights.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "formats/stored_values.hpp"

namespace snugnet {
namespace {

constexpr const char* record_key = "snugnet";
constexpr std::string_view naming_mend = "Tensors go by name, which docs/formats.md gives for each layer.";

/// PyTorch keeps this count beside each batch norm's parameters.
bool is_counter(std::string_view name) { return name.ends_with(".num_batches_tracked"); }

void refuse_strangers(const SafetensorsFile& file, const Network& network, const Location& where) {
  std::set<std::string_view> names;
  for (const Parameter& parameter : network.parameters) names.insert(parameter.name);
  for (const auto& [name, entry] : file.entries()) {
    if (names.contains(name) || is_counter(name)) continue;
    throw InputError(where, fmt::format("these are the weights of another model: this one has no {}", excerpt(name)),
                     fmt::format("Use the model file that they were trained with. {}", naming_mend));
  }
}

/// As in a .weights file, layers without parameters count only before one with them, or at the end.
int layers_held(const SafetensorsFile& file, const Network& network, const Location& where) {
  const auto last = std::find_if(network.parameters.rbegin(), network.parameters.rend(),
                                 [&](const Parameter& parameter) { return file.entries().contains(parameter.name); });
  if (last == network.parameters.rbegin()) return network.layer_count();
  if (last == network.parameters.rend()) throw InputError(where, "the file holds no layer", naming_mend);
  return last->layer + 1;
}

std::vector<float> read_parameter(SafetensorsFile& file, const Parameter& parameter, const Location& where) {
  const auto found = file.entries().find(parameter.name);
  if (found == file.entries().end())
    throw InputError(where, fmt::format("the file has no {}", parameter.name), naming_mend);
  if (const std::vector<int64_t>& shape = found->second.shape; shape != parameter.shape) {
    throw InputError(
        where,
        fmt::format("these are the weights of another model: {} has the shape [{:.100}], and this model's [{}]",
                    parameter.name, fmt::to_string(fmt::join(shape, ", ")), fmt::join(parameter.shape, ", ")),
        "Use the model file that they were trained with, with the same classes.");
  }
  std::vector<float> values = file.read(parameter.name);
  check_stored_values(parameter, values, parameter.name, where);
  return values;
}

}  // namespace

int read_safetensors_weights(const Path& path, const Network& network, Weights& weights,
                             std::optional<int> only_first) {
  const Location where = {path.string()};
  SafetensorsFile file(path);
  if (!only_first) refuse_strangers(file, network, where);
  const int covered = only_first ? *only_first : layers_held(file, network, where);
  ParameterValues values;
  for (const Parameter& parameter : network.parameters) {
    if (parameter.layer < covered) values.push_back(read_parameter(file, parameter, where));
  }
  std::ranges::move(values, weights.values.begin());
  weights.images_seen = 0;
  return covered;
}

Bytes safetensors_weights_bytes(const Path& path) {
  const SafetensorsFile file(path);
  int64_t values = 0;
  for (const auto& [name, entry] : file.entries()) {
    if (!is_counter(name)) values = checked_product({values + Parameter{.shape = entry.shape}.elements()});
  }
  return values * static_cast<Bytes>(sizeof(float));
}

std::optional<RunRecord> safetensors_run_record(const Path& path, const Warn& warn) {
  const SafetensorsFile file(path);
  const auto found = file.metadata().find(record_key);
  if (found == file.metadata().end()) return std::nullopt;
  std::optional<RunRecord> record = parse_run_record(found->second);
  if (!record) warn(located({path.string()}, "the record of its run is damaged; going on with the model file alone"));
  return record;
}

void write_safetensors_weights(const Path& path, const Network& network, const Weights& weights,
                               const std::optional<RunRecord>& record, std::optional<int> only_first) {
  std::vector<NamedTensor> tensors;
  for (const Parameter& parameter : network.parameters) {
    if (parameter.layer < only_first.value_or(network.layer_count()))
      tensors.push_back({parameter.name, parameter.shape, weights.values[tensors.size()]});
  }
  SafetensorsFile::Metadata metadata = {{"format", "pt"}};  // says that the layouts are PyTorch's
  if (record) metadata[record_key] = to_json(*record);
  write_safetensors(path, tensors, metadata);
}

}  // namespace snugnet
