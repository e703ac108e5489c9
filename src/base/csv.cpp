#include "base/csv.hpp"

#include <csv.h>

#include <memory>
#include <new>

#include "base/text.hpp"

namespace snugnet {

std::vector<std::string> csv_fields(std::string_view line, char separator) {
  using Fields = std::vector<std::string>;
  const auto add_field = [](void* text, size_t size, void* fields) {
    static_cast<Fields*>(fields)->emplace_back(trim({static_cast<const char*>(text), size}));
  };
  csv_parser parser = {};
  csv_init(&parser, 0);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_delim(&parser, separator);
  Fields fields;
  // Unless it is strict, libcsv stops early only for want of memory.
  if (csv_parse(&parser, line.data(), line.size(), add_field, nullptr, &fields) < line.size()) throw std::bad_alloc();
  csv_fini(&parser, add_field, nullptr, &fields);
  return fields;
}

std::string csv_quoted(std::string_view text) {
  std::string quoted(2 * text.size() + 2, '\0');
  quoted.resize(csv_write(quoted.data(), quoted.size(), text.data(), text.size()));
  return quoted;
}

}  // namespace snugnet
