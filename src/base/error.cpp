#include "base/error.hpp"

#include <fmt/core.h>

namespace snugnet {

std::string Location::text() const { return line > 0 ? fmt::format("{}:{}", file, line) : file; }

std::string located(const Location& where, std::string_view text) {
  return where.file.empty() ? std::string(text) : fmt::format("{}: {}", where.text(), text);
}

Error::Error(std::string_view cause, std::string_view mend) : Error(Location{}, cause, mend) {}

Error::Error(const Location& where, std::string_view cause, std::string_view mend)
    : std::runtime_error(fmt::format("{}{}{}", located(where, cause), mend.empty() ? "" : "\n  ", mend)) {}

void ensure(bool holds, std::string_view invariant) {
  if (!holds) {
    throw Error(fmt::format("internal error: expected that {}", invariant),
                "This is a bug in Snugnet. Please report it with the model file and the command.");
  }
}

}  // namespace snugnet
