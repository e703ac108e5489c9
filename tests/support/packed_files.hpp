#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace snugnet::testing {

/// An IDX file of bytes.
inline std::string idx_file(const std::vector<uint32_t>& lengths, const std::string& values) {
  std::string bytes = {0, 0, 8, static_cast<char>(lengths.size())};
  for (const uint32_t length : lengths) {
    for (const uint32_t shift : {24, 16, 8, 0}) bytes += static_cast<char>(length >> shift);
  }
  return bytes + values;
}

}  // namespace snugnet::testing
