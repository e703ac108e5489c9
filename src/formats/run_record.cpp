#include "formats/run_record.hpp"

#include <nlohmann/json.hpp>

namespace snugnet {

std::string to_json(const RunRecord& record) {
  auto overrides = nlohmann::json::array();
  for (const auto& [key, value] : record.model.overrides) overrides.push_back(nlohmann::json::array({key, value}));
  nlohmann::json json = {{"model_name", record.model.name}, {"model", record.model.text},
                         {"overrides", overrides},          {"names", record.names},
                         {"iteration", record.iteration},   {"batch", record.batch},
                         {"mini_batch", record.mini_batch}, {"image_marks", record.image_marks}};
  if (record.held_out) json["held_out"] = true;
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);  // a comment need not be UTF-8
}

std::optional<RunRecord> parse_run_record(std::string_view json) {
  try {
    const auto fields = nlohmann::json::parse(json);
    const auto count = [&](const char* key) {
      const nlohmann::json& value = fields.at(key);
      return value.is_number_integer() ? value.get<int64_t>() : -1;
    };
    RunRecord record = {.model = {fields.at("model_name"), fields.at("model")},
                        .names = fields.at("names"),
                        .iteration = count("iteration"),
                        .batch = count("batch"),
                        .mini_batch = count("mini_batch"),
                        .held_out = fields.value("held_out", false)};
    for (const auto& given : fields.at("overrides")) record.model.overrides.push_back({given.at(0), given.at(1)});
    for (const auto& mark : fields.at("image_marks")) {
      if (!mark.is_number_unsigned()) return std::nullopt;
      record.image_marks.push_back(mark);
    }
    parse_model(record.model, [](const std::string&) {});
    const bool valid = record.iteration >= 0 && record.mini_batch > 0 && record.batch >= record.mini_batch;
    return valid ? std::optional(record) : std::nullopt;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace snugnet
