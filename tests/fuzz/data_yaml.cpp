#include "fuzz/data_layouts.hpp"

namespace snugnet::fuzz::target {

/// A data.yaml, then the label file of its image.
void data_yaml(std::string_view input) {
  const std::string_view yaml = take_part(input);
  if (may_lead_outside(yaml)) return;
  write_scratch("set/labels/a.txt", input);
  read_data_set_with("data.yaml", yaml);
}

}  // namespace snugnet::fuzz::target
