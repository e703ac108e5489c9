#include "fuzz/data_layouts.hpp"

namespace snugnet::fuzz::target {

/// An image's XML file.
void voc_xml(std::string_view input) { read_data_set_with("images/a.xml", input); }

}  // namespace snugnet::fuzz::target
