#pragma once

// What the writers of JSON share.

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

namespace snugnet {

using Json = nlohmann::ordered_json;

/// A file name need not be UTF-8.
inline std::string print(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

/// Without the digits that widening a float would make up.
inline double rounded(float value) { return std::round(static_cast<double>(value) * 1e6) / 1e6; }

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json(nullptr);
}

}  // namespace snugnet
