#pragma once

// The built-in models by name. Each is a description, which a run stores, so a change here leaves old runs as they
// were.

#include <optional>
#include <string>
#include <vector>

namespace snugnet::built_in {

inline constexpr std::string_view usual_size = "small";

/// "detector-small" and so on.
std::vector<std::string> model_names();

/// Whether this is a name without its kind, such as "small".
bool is_size(std::string_view word);

/// The text of the model of this name. Nothing if there is none.
std::optional<std::string> description_of(std::string_view name);

}  // namespace snugnet::built_in
