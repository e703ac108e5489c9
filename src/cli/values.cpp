#include "cli/values.hpp"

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

std::pair<std::string, std::string> parse_assignment(const std::string& text, const std::string& form,
                                                     const std::string& example) {
  const size_t sign = text.find('=');
  if (sign == std::string::npos) throw InputError(form + ", not '" + text + "'", "For example: " + example);
  return {text.substr(0, sign), text.substr(sign + 1)};
}

}  // namespace snugnet::cli
