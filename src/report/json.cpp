#include "report/json.hpp"

#include "report/json_values.hpp"
#include "report/words.hpp"

namespace snugnet {
namespace {

Json json_of(const std::vector<MemoryPart>& parts) {
  Json json = Json::object();
  for (const MemoryPart& part : parts) json[part.name] = part.bytes;
  return json;
}

Json json_of(const PlanResult& result) {
  Json json = {{"framework", "snugnet"},
               {"fits", result.fits},
               {"host_fits", result.host_fits},
               {"ranks", result.ranks},
               {"inference", result.inference},
               {"device", result.device},
               {"device_name", result.device_name},
               {"precision", result.precision},
               {"layers", result.layers},
               {"parameters", result.parameters},
               {"batch", result.batch},
               {"subdivisions", result.subdivisions},
               {"width", result.width},
               {"height", result.height},
               {"budget_bytes", result.budget_bytes},
               {"device_bytes", result.device_bytes},
               {"device_bytes_high", result.device_bytes_high},
               {"allocated_bytes", result.allocated_bytes},
               {"unplanned_bytes", result.unplanned_bytes},
               {"floor_bytes", result.floor_bytes},
               {"host_bytes", result.host_bytes},
               {"slowdown", result.slowdown},
               {"estimated_seconds", result.estimated_seconds},
               {"fastest_bytes", result.fastest_bytes},
               {"untiled_floor_bytes", result.untiled_floor_bytes},
               {"floor_layer", result.floor_layer},
               {"recomputed_bytes", result.recomputed_bytes},
               {"offloaded_bytes", result.offloaded_bytes},
               {"tile_bytes", result.tile_bytes},
               {"link_bytes", result.link_bytes},
               {"parts", json_of(result.parts)}};
  for (const auto& [layer, what, bytes, fate, reason, tiles] : result.tensors) {
    json["tensors"].push_back(
        {{"layer", layer}, {"what", what}, {"bytes", bytes}, {"fate", fate}, {"reason", reason}, {"tiles", tiles}});
  }
  if (!result.fits) json["advice"] = result.advice;
  return json;
}

Json json_of(const DarknetResult& result) {
  return {{"framework", result.framework},
          {"build", result.build},
          {"fits", result.fits},
          {"verdict", result.verdict},
          {"inference", result.inference},
          {"device_name", result.device_name},
          {"device_assumed", result.device_assumed},
          {"layers", result.layers},
          {"parameters", result.parameters},
          {"batch", result.batch},
          {"subdivisions", result.subdivisions},
          {"width", result.width},
          {"height", result.height},
          {"budget_bytes", or_null(result.budget_bytes)},
          {"device_bytes", result.device_bytes},
          {"device_bytes_high", result.device_bytes_high},
          {"allocated_bytes", result.allocated_bytes},
          {"host_bytes", result.host_bytes},
          {"parts", json_of(result.parts)},
          {"reasons", result.reasons}};
}

Json failure(std::string_view message, int exit_code) { return {{"error", message}, {"exit_code", exit_code}}; }

}  // namespace

std::string as_json(const PlanResult& result) { return print(json_of(result)); }

std::string as_json(const DarknetResult& result) { return print(json_of(result)); }

std::string as_json(const Comparison& both) {
  constexpr int bad_input = 2;
  Json json = both.snugnet ? json_of(*both.snugnet) : failure(both.snugnet_refusal, bad_input);
  if (both.snugnet_on_gpu) json["snugnet_on_gpu"] = json_of(*both.snugnet_on_gpu);
  if (both.darknet) json["darknet"] = json_of(*both.darknet);
  if (!both.darknet_refusal.empty()) json["darknet"] = failure(both.darknet_refusal, bad_input);
  return print(json);
}

std::string as_json(const FitResult& result) {
  Json changed = Json::array();
  for (const auto& [key, value] : result.changes) changed.push_back(key);
  Json json = {{"framework", result.framework},
               {"device_name", result.device_name},
               {"budget_bytes", result.budget_bytes},
               {"batch", result.batch},
               {"subdivisions", result.subdivisions},
               {"width", result.width},
               {"height", result.height},
               {"device_bytes", result.device_bytes},
               {"device_bytes_high", result.device_bytes_high},
               {"changed", changed}};
  if (result.slowdown) json["slowdown"] = *result.slowdown;
  if (!result.next_step.empty()) json["next_step"] = result.next_step;
  if (result.written) json["written"] = result.written->string();
  return print(json);
}

std::string as_json(const SweepResult& sweep) {
  Json rows = Json::array();
  for (const SweepRow& row : sweep.rows) {
    Json json = {{"model", row.model}, {"values", Json::object()}};
    for (size_t key = 0; key < sweep.keys.size(); ++key) json["values"][sweep.keys[key]] = row.values[key];
    if (sweep.has_darknet) {
      json["darknet_bytes"] = or_null(row.darknet_bytes);
      json["darknet_bytes_high"] = or_null(row.darknet_bytes_high);
    }
    if (sweep.has_snugnet) {
      json["floor_bytes"] = or_null(row.floor_bytes);
      json["fastest_bytes"] = or_null(row.fastest_bytes);
    }
    rows.push_back(json);
  }
  return print({{"device_name", sweep.device_name}, {"rows", rows}});
}

std::string as_json(const std::vector<CardInfo>& cards) {
  Json list = Json::array();
  for (const auto& [name, capability, usable_bytes, measured, supported] : cards) {
    list.push_back({{"name", name},
                    {"capability", capability},
                    {"usable_bytes", usable_bytes},
                    {"measured", measured},
                    {"supported", supported}});
  }
  return print({{"cards", list}});
}

std::string as_json(const std::vector<ModelInfo>& models) {
  Json list = Json::array();
  for (const auto& [name, backbone, operations, plan] : models)
    list.push_back({{"name", name}, {"backbone", backbone}, {"operations", operations}, {"plan", json_of(plan)}});
  return print({{"models", list}});
}

std::string as_json(const ExportResult& result) {
  if (result.opset == 0)
    return print({{"path", result.path.string()}, {"file_bytes", result.file_bytes}, {"tensors", result.tensors}});
  const auto describe = [](const ExportedTensor& tensor) {
    Json shape = tensor.shape;
    shape.insert(shape.begin(), "batch");
    return Json{{"name", tensor.name}, {"shape", shape}};
  };
  Json outputs = Json::array();
  for (const ExportedTensor& output : result.outputs) outputs.push_back(describe(output));
  return print({{"path", result.path.string()},
                {"file_bytes", result.file_bytes},
                {"opset", result.opset},
                {"input", describe(result.input)},
                {"outputs", outputs},
                {"metadata", result.metadata}});
}

std::string as_json(const BenchResult& result) {
  Json json = {{"device", result.device},
               {"precision", result.precision},
               {"iterations", result.iterations},
               {"images_per_second", result.images_per_second},
               {"allocated_bytes", result.allocated_bytes},
               {"device_bytes", result.device_bytes},
               {"seconds_per_iteration", result.seconds_per_iteration}};
  for (const auto& [list, times] : {std::pair("kernels", &result.kernels), {"layers", &result.layers}}) {
    for (const auto& [name, calls, seconds, bytes, estimate, layer] : *times) {
      Json time = {
          {"name", name}, {"calls", calls}, {"seconds", seconds}, {"bytes", bytes}, {"estimated_seconds", estimate}};
      if (layer >= 0) time["layer"] = layer;
      json[list].push_back(std::move(time));
    }
  }
  return print(json);
}

std::string as_json(const CheckResult& result) {
  Json json = {{"ok", result.faults.empty()},     {"faults", Json::array()},   {"warnings", result.warnings},
               {"notes", result.notes},           {"answers", result.answers}, {"names", result.names},
               {"iterations", result.iterations}, {"epochs", result.epochs},   {"sets", Json::object()}};
  for (const auto& [kind, count, message] : result.faults)
    json["faults"].push_back({{"kind", kind}, {"count", count}, {"message", message}});
  for (const SetSummary& set : result.sets) {
    json["sets"][set.name] = {{"images", set.images},
                              {"counts", set.counts},
                              {"background_images", set.background_images},
                              {"most_boxes", set.most_boxes},
                              {"smallest", set.smallest},
                              {"largest", set.largest},
                              {"turned_images", set.turned_images}};
  }
  if (result.plan) json["plan"] = json_of(*result.plan);
  return print(json);
}

std::string as_json(const DoctorResult& result) {
  Json checks = Json::array();
  for (const auto& [topic, status, finding, mend] : result.checks)
    checks.push_back({{"topic", topic}, {"status", words::status(status)}, {"finding", finding}, {"mend", mend}});
  return print({{"ok", result.ok}, {"checks", checks}});
}

std::string as_json(const AnchorResult& result) {
  Json anchors = Json::array();
  for (const auto& [width, height] : result.anchors) anchors.push_back({rounded(width), rounded(height)});
  return print(
      {{"anchors", anchors}, {"average_iou", result.average_iou}, {"images", result.images}, {"boxes", result.boxes}});
}

std::string files_as_json(const std::vector<std::filesystem::path>& written) {
  return print({{"written", std::vector<std::string>(written.begin(), written.end())}});
}

std::string quoted_as_json(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string failure_as_json(std::string_view message, int exit_code) { return print(failure(message, exit_code)); }

}  // namespace snugnet
