#pragma once

// Values as the bytes of a file, and the checksum of those.

#include <zlib.h>

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

namespace snugnet {

static_assert(std::endian::native == std::endian::little, "files are read and written as they lie in memory");

template <class Values>
std::string_view bytes_of(const Values& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof *values.data()};
}

template <class Value>
std::string_view bytes_of_one(const Value& value) {
  return bytes_of(std::span(&value, 1));
}

/// CRC-32, as in gzip. `before` is that of the bytes that came earlier.
inline uint32_t checksum_of(std::span<const std::string_view> pieces, uint32_t before = 0) {
  for (const std::string_view piece : pieces) {
    // zlib would start again at a null pointer.
    if (!piece.empty()) before = crc32_z(before, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
  }
  return before;
}

inline uint32_t checksum_of(std::string_view bytes, uint32_t before = 0) {
  return checksum_of(std::span<const std::string_view>(&bytes, 1), before);
}

}  // namespace snugnet
