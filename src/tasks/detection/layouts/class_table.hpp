#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace snugnet {

/// Without blanks at its ends. Throws InputError unless it is one line of valid text.
std::string class_name(std::string_view written, const Location& where);

/// Numbers the classes of a layout whose labels name them. Many threads may use it, so the numbers that it gives first
/// are in no order.
class ClassTable {
 public:
  /// Throws InputError if there are too many. The first `rank` that a name is given decides its place.
  int32_t number_of(const std::string& name, int64_t rank = 0);

  struct Order {
    std::vector<std::string> names;  // by rank, and then by name
    std::vector<int32_t> classes;    // the place there of each number that was given
  };
  Order order() const;

 private:
  struct Entry {
    int32_t number;
    int64_t rank;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace snugnet
