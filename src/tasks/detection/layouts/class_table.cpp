#include "tasks/detection/layouts/class_table.hpp"

#include <fmt/core.h>

#include <set>

#include "base/encoding.hpp"
#include "tasks/detection/layouts/layout.hpp"

namespace snugnet {

std::string class_name(std::string_view written, const Location& where) {
  require_utf8(written, where);
  const std::string_view name = trim(written);
  if (!name.empty() && name.find_first_of(std::string_view("\r\n\0", 3)) == std::string::npos) return std::string(name);
  throw InputError(where, fmt::format("{} is no name for a class", excerpt(written)), "Give each one line of text.");
}

int32_t ClassTable::number_of(const std::string& name, int64_t rank) {
  const std::scoped_lock lock(mutex_);
  if (std::ssize(entries_) == most_layout_classes && !entries_.contains(name)) {
    throw InputError(
        fmt::format("the data set has more classes than the limit of {}", with_thousands(most_layout_classes)),
        "Check that the labels name classes, and not single objects.");
  }
  return entries_.try_emplace(name, Entry{static_cast<int32_t>(entries_.size()), rank}).first->second.number;
}

ClassTable::Order ClassTable::order() const {
  std::set<std::pair<int64_t, std::string>> ranked;
  for (const auto& [name, entry] : entries_) ranked.emplace(entry.rank, name);
  Order order = {.classes = std::vector<int32_t>(entries_.size())};
  for (const auto& [rank, name] : ranked) {
    order.classes[entries_.at(name).number] = static_cast<int32_t>(order.names.size());
    order.names.push_back(name);
  }
  return order;
}

}  // namespace snugnet
