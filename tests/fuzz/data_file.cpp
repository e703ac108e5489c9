#include "data/data_file.hpp"

#include "fuzz/harness.hpp"

namespace snugnet::fuzz::target {

/// A .data file, then its names file.
void data_file(std::string_view input) {
  const std::string_view data = take_part(input);
  if (may_lead_outside(data)) return;
  write_scratch("train.txt", "scene.png\n");
  accepts([&] { read_names(write_scratch("net.names", input)); });
  const Path file = write_scratch("net.data", data);
  accepts([&] { read_data_file(file, 0, ignore_warning); });
  require(read_data_file(file, 3, ignore_warning).names.size() == 3, "each of the model's classes has a name");
}

}  // namespace snugnet::fuzz::target
