#pragma once

#include <cstdint>
#include <cstring>

#include "maths/portable.hpp"

namespace snugnet {

/// An fp32 value as its nearest bf16, which convolutions read, and the 16 bits that restore it exactly. So the master
/// copy of a weight takes two bytes rather than four.
struct SplitFloat {
  float rounded;  // ties go away from zero: to the even one, they would take a 17th bit
  uint16_t remainder;

  SNUGNET_PORTABLE static SplitFloat of(float value) {
    const auto bits = same_bits<uint32_t>(value);
    if ((bits & 0x7FFFFFFFU) > 0x7F800000U) return {value, 0};  // a NaN might round to zero
    return {same_bits<float>((bits + 0x8000U) & 0xFFFF0000U), static_cast<uint16_t>(bits)};
  }

  SNUGNET_PORTABLE float joined() const {
    return same_bits<float>(same_bits<uint32_t>(rounded) + static_cast<int16_t>(remainder));
  }

 private:
  template <class To, class From>
  SNUGNET_PORTABLE static To same_bits(From from) {
    To to;
    memcpy(&to, &from, sizeof(to));
    return to;
  }
};

}  // namespace snugnet
