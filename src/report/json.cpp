#include "report/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

namespace snugnet {
namespace {

using Json = nlohmann::ordered_json;

/// A file name need not be UTF-8.
std::string print(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

/// Without the digits that widening a float would make up.
double rounded(float value) { return std::round(static_cast<double>(value) * 1e6) / 1e6; }

}  // namespace

std::string as_json(const PlanResult& result) {
  Json parts = Json::object();
  for (const MemoryPart& part : result.parts) parts[part.name] = part.bytes;
  Json json = {{"framework", "snugnet"},
               {"fits", result.fits},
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
               {"fastest_bytes", result.fastest_bytes},
               {"floor_layer", result.floor_layer},
               {"recomputed_bytes", result.recomputed_bytes},
               {"offloaded_bytes", result.offloaded_bytes},
               {"parts", parts}};
  for (const auto& [layer, what, bytes, fate, reason] : result.tensors) {
    json["tensors"].push_back({{"layer", layer}, {"what", what}, {"bytes", bytes}, {"fate", fate}, {"reason", reason}});
  }
  if (!result.fits) json["advice"] = result.advice;
  return print(json);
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

std::string as_json(const TrainResult& result) {
  Json json = {{"device", result.device},
               {"precision", result.precision},
               {"seed", result.seed},
               {"iterations", result.iterations},
               {"skipped_updates", result.skipped_updates},
               {"first_loss", result.first_loss},
               {"loss", result.loss},
               {"images_per_second", result.images_per_second},
               {"allocated_bytes", result.allocated_bytes},
               {"device_bytes", result.device_bytes},
               {"weights", result.weights.string()}};
  if (result.map50) json["map50"] = *result.map50;
  return print(json);
}

std::string as_json(const EvalResult& result) {
  Json classes = Json::array();
  for (const ClassResult& own : result.classes) {
    classes.push_back({{"class_id", classes.size()},
                       {"name", own.name},
                       {"average_precision", own.average_precision},
                       {"truths", own.truths},
                       {"true_positives", own.true_positives},
                       {"false_positives", own.false_positives}});
  }
  return print({{"map50", result.map50}, {"images", result.images}, {"classes", classes}});
}

std::string as_json(const PredictResult& result) {
  Json images = Json::array();
  for (const ImageResult& image : result.images) {
    Json objects = Json::array();
    for (const auto& [class_id, name, confidence, box] : image.objects) {
      objects.push_back({{"class_id", class_id},
                         {"name", name},
                         {"confidence", rounded(confidence)},
                         {"box", {rounded(box[0]), rounded(box[1]), rounded(box[2]), rounded(box[3])}}});
    }
    images.push_back({{"path", image.path.string()}, {"objects", objects}});
    if (image.drawing) images.back()["drawing"] = image.drawing->string();
  }
  return print({{"images", images}});
}

std::string as_json(const BenchResult& result) {
  return print({{"device", result.device},
                {"precision", result.precision},
                {"iterations", result.iterations},
                {"images_per_second", result.images_per_second},
                {"allocated_bytes", result.allocated_bytes},
                {"device_bytes", result.device_bytes}});
}

std::string failure_as_json(std::string_view message, int exit_code) {
  return print({{"error", message}, {"exit_code", exit_code}});
}

}  // namespace snugnet
