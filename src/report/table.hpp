#pragma once

#include <string>

#include "api/plan_results.hpp"

namespace snugnet {

// A sweep as a table, in MiB rounded up. Names from the user stay text, in a spreadsheet and in rendered Markdown too.

std::string as_text(const SweepResult& sweep);
std::string as_markdown(const SweepResult& sweep);
std::string as_csv(const SweepResult& sweep);

}  // namespace snugnet
