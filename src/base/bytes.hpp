#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace snugnet {

using Bytes = int64_t;

inline constexpr Bytes kibibyte = 1024;
inline constexpr Bytes mebibyte = 1024 * kibibyte;
inline constexpr Bytes gibibyte = 1024 * mebibyte;

constexpr int64_t divide_up(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return divide_up(value, multiple) * multiple; }

/// Throws DoesNotFit above 2^50. That leaves room to add up thousands of such products unchecked.
int64_t checked_product(std::initializer_list<int64_t> factors);

/// Reads "2GiB", "1.5 G", "1900MiB", "500MB" or a count of bytes. KB, MB, GB and TB are powers of 1000.
Bytes parse_bytes(std::string_view text);

/// "512 B", "3.5 MiB", "1,900 MiB": MiB at any size, as nvidia-smi shows it.
std::string format_bytes(Bytes bytes);

}  // namespace snugnet
