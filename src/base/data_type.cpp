#include "base/data_type.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.hpp"

namespace snugnet {
namespace {

uint32_t drop_bits_to_nearest_even(uint32_t bits, uint32_t dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1U)) >> dropped;
}

uint16_t to_bf16(float value) {
  return std::isnan(value) ? 0x7FFF : drop_bits_to_nearest_even(std::bit_cast<uint32_t>(value), 16);
}

float from_bf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16U); }

constexpr uint32_t fp16_infinity = 0x7C00;
constexpr uint32_t fp16_rebias = (127U - 15U) << 23U;

uint16_t to_fp16(float value) {
  if (std::isnan(value)) return 0x7FFF;
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const float size = std::fabs(value);
  if (size < 0x1p-14F) return sign | static_cast<uint32_t>(std::nearbyint(size * 0x1p24F));
  return sign | std::min(drop_bits_to_nearest_even(std::bit_cast<uint32_t>(size) - fp16_rebias, 13), fp16_infinity);
}

float from_fp16(uint16_t bits) {
  const uint32_t size_bits = bits & 0x7FFFU;
  auto size = std::bit_cast<float>((size_bits << 13U) + fp16_rebias);
  if (size_bits < 0x400) size = static_cast<float>(size_bits) * 0x1p-24F;
  if (size_bits >= fp16_infinity) size = size_bits == fp16_infinity ? INFINITY : NAN;
  return size_bits == bits ? size : -size;
}

}  // namespace

std::string_view name_of(DataType type) {
  switch (type) {
    case DataType::fp32: return "fp32";
    case DataType::bf16: return "bf16";
    case DataType::fp16: return "fp16";
    case DataType::uint8: return "uint8";
    case DataType::uint16: return "uint16";
  }
  return "";
}

void narrow(const float* from, DataType type, void* to, int64_t count) {
  ensure(type == DataType::fp32 || is_half(type), "floats are converted to floats");
  if (type == DataType::fp32) std::copy_n(from, count, static_cast<float*>(to));
  if (type == DataType::bf16) std::transform(from, from + count, static_cast<uint16_t*>(to), to_bf16);
  if (type == DataType::fp16) std::transform(from, from + count, static_cast<uint16_t*>(to), to_fp16);
}

void widen(const void* from, DataType type, float* to, int64_t count) {
  ensure(type == DataType::fp32 || is_half(type), "floats are converted to floats");
  const auto* halves = static_cast<const uint16_t*>(from);
  if (type == DataType::fp32) std::copy_n(static_cast<const float*>(from), count, to);
  if (type == DataType::bf16) std::transform(halves, halves + count, to, from_bf16);
  if (type == DataType::fp16) std::transform(halves, halves + count, to, from_fp16);
}

}  // namespace snugnet
