#include "hub/metadata.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace snugnet::hub {
namespace {

/// Of the last line that starts with the key, in any case, and a colon. It comes without quotes.
std::string value_of(std::string_view text, std::string_view key) {
  std::string value;
  for (const std::string_view line : split_lines(text)) {
    const size_t colon = line.find(':');
    if (colon != std::string_view::npos && lower_case(line.substr(0, colon)) == key)
      value = trim(line.substr(colon + 1));
  }
  std::erase_if(value, [](char letter) { return letter == '"' || letter == '\''; });
  return value;
}

}  // namespace

Announcement parse_headers(std::string_view headers) {
  // The hub redirects to a store whose own ETag is no SHA-256. A mirror may answer by itself.
  const auto either = [&](std::string_view of_hub, std::string_view of_mirror) {
    const std::string value = value_of(headers, of_hub);
    return value.empty() ? value_of(headers, of_mirror) : value;
  };
  std::string tag = either("x-linked-etag", "etag");
  if (tag.starts_with("W/")) tag.erase(0, 2);  // a proxy that compresses marks it as weak
  const bool is_sha256 = tag.size() == 64 && tag.find_first_not_of("0123456789abcdef") == std::string::npos;
  return {is_sha256 ? tag : "",
          std::max<Bytes>(parse_integer(either("x-linked-size", "content-length")).value_or(0), 0)};
}

ModelConfig parse_config(std::string_view json, const Location& where) {
  using Json = nlohmann::json;
  try {
    const Json config = Json::parse(json);
    const auto list = [&](const char* path) { return config.value(Json::json_pointer(path), std::vector<double>()); };
    return {config.value("architecture", ""), list("/pretrained_cfg/mean"), list("/pretrained_cfg/std")};
  } catch (const Json::exception& fault) {
    throw InputError(where, std::string("this is not timm's config.json: ") + fault.what(), "Download it again.");
  }
}

std::string licence_in(std::string_view card) {
  if (!card.starts_with("---")) return "";
  const std::string_view front_matter = card.substr(0, card.find("\n---"));
  const std::string name = value_of(front_matter, "license_name");  // where `license` is "other"
  return name.empty() ? value_of(front_matter, "license") : name;
}

}  // namespace snugnet::hub
