#include "cli/values.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace snugnet::cli {

int64_t parse_count(const std::string& option, const std::string& text) {
  const auto number = parse_integer(text);
  if (!number || *number < 0) throw InputError(option + " takes a whole number from 0, not '" + text + "'");
  return *number;
}

float parse_fraction(const std::string& option, const std::string& text) {
  const auto number = parse_real(text);
  if (!number || *number < 0 || *number > 1)
    throw InputError(option + " takes a fraction from 0 to 1, not '" + text + "'");
  return static_cast<float>(*number);
}

std::vector<int> parse_gpus(const std::string& option, const std::string& text) {
  constexpr int64_t most = 1024;
  const auto fault = [&] { return InputError(option + " takes different GPUs, such as 0,1, not '" + text + "'"); };
  std::vector<int> gpus;
  for (const std::string_view word : split(text, ", ")) {
    const int64_t gpu = parse_integer(word).value_or(-1);
    if (gpu < 0 || gpu >= most || std::ranges::count(gpus, gpu) > 0) throw fault();
    gpus.push_back(static_cast<int>(gpu));
  }
  if (gpus.empty()) throw fault();
  return gpus;
}

std::pair<std::string, std::string> parse_assignment(const std::string& text, const std::string& form,
                                                     const std::string& example) {
  const size_t sign = text.find('=');
  if (sign == std::string::npos) throw InputError(form + ", not '" + text + "'", "For example: " + example);
  return {text.substr(0, sign), text.substr(sign + 1)};
}

}  // namespace snugnet::cli
