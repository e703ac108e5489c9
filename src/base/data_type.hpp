#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.hpp"

namespace snugnet {

enum class DataType : uint8_t { fp32, bf16, fp16, uint8, uint16 };

constexpr Bytes size_of(DataType type) { return type == DataType::fp32 ? 4 : type == DataType::uint8 ? 1 : 2; }
constexpr bool is_half(DataType type) { return type == DataType::bf16 || type == DataType::fp16; }

std::string_view name_of(DataType type);

/// Converts on the host between float and fp32, bf16 or fp16, rounding to nearest even as a GPU does.
void narrow(const float* from, DataType type, void* to, int64_t count);
void widen(const void* from, DataType type, float* to, int64_t count);

}  // namespace snugnet
