#pragma once

#include <string>

#include "api/plan_results.hpp"

namespace snugnet {

/// One page that loads nothing and runs no script.
std::string as_html(const Profile& profile);

}  // namespace snugnet
