#include "data/tally.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace snugnet {

std::string counted(int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", with_thousands(count), count == 1 ? one : many);
}

std::string excerpt(std::string_view text) {
  size_t length = 120;
  if (text.size() <= length) return fmt::format("'{}'", text);
  while (length > 0 && (static_cast<uint8_t>(text[length]) & 0xC0U) == 0x80U) --length;  // not inside a character
  return fmt::format("'{}...'", text.substr(0, length));
}

void Tally::add(int64_t order, std::string finding) {
  const std::scoped_lock lock(mutex_);
  ++count_;
  shown_.emplace(order, std::move(finding));
  if (shown_.size() > most_shown_) shown_.erase(std::prev(shown_.end()));
}

int64_t Tally::count() const {
  const std::scoped_lock lock(mutex_);
  return count_;
}

std::string Tally::first() const {
  const std::scoped_lock lock(mutex_);
  return shown_.empty() ? "" : shown_.begin()->second;
}

std::string Tally::examples() const {
  const std::scoped_lock lock(mutex_);
  std::string lines;
  for (const auto& [order, finding] : shown_) lines += "\n    " + finding;
  if (const int64_t more = count_ - std::ssize(shown_); more > 0) {
    lines += fmt::format("\n    and {} more", with_thousands(more));
  }
  return lines;
}

}  // namespace snugnet
