#include "fuzz/data_layouts.hpp"

namespace snugnet::fuzz::target {

/// A file of annotations.
void coco_json(std::string_view input) {
  if (!may_lead_outside(input)) read_data_set_with("instances.json", input);
}

}  // namespace snugnet::fuzz::target
