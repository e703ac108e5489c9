#include "data/tally.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace snugnet {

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
