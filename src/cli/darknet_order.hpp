#pragma once

#include <string>
#include <vector>

namespace snugnet::cli {

/// hank-ai's Darknet knows a command's files by their endings, wherever they stand. This puts them, and the word after
/// `detector`, where AlexeyAB's expects them. `words` start with the command, and hold no flags.
std::vector<std::string> in_usual_order(std::vector<std::string> words);

}  // namespace snugnet::cli
