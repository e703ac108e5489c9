#pragma once

// For kernels that are compiled once, and learn their operands' types as they run.

#include "backend/cuda/launch.cuh"

namespace snugnet::cuda {

/// Evenly spaced elements of any type.
struct Elements {
  std::byte* data;
  DataType type;

  /// Reads the first `count` values. Neighbours that are aligned come in one access.
  template <int width>
  __device__ __forceinline__ void load(int64_t first, int64_t step, int count, float (&values)[width]) const {
    with_type([&]<class T>(T* all) {
      if (is_pack<width>(all + first, step, count)) {
        const auto pack = *reinterpret_cast<const Pack<T, width>*>(all + first);
#pragma unroll
        for (int index = 0; index < width; ++index) values[index] = pack[index];
        return;
      }
#pragma unroll
      for (int index = 0; index < width; ++index)
        values[index] = index < count ? static_cast<float>(all[first + index * step]) : 0;
    });
  }

  template <int width>
  __device__ __forceinline__ void store(int64_t first, int64_t step, int count, const float (&values)[width]) const {
    with_type([&]<class T>(T* all) {
      if (is_pack<width>(all + first, step, count)) {
        *reinterpret_cast<Pack<T, width>*>(all + first) = Pack<T, width>::of([&](int index) { return values[index]; });
        return;
      }
#pragma unroll
      for (int index = 0; index < width; ++index) {
        if (index < count) all[first + index * step] = values[index];
      }
    });
  }

  __device__ __forceinline__ float operator[](int64_t place) const {
    float value[1];
    load(place, 1, 1, value);
    return value[0];
  }

 private:
  template <class Body>
  __device__ __forceinline__ void with_type(const Body& body) const {
    if (type == DataType::bf16) return body(reinterpret_cast<__nv_bfloat16*>(data));
    if (type == DataType::fp32) return body(reinterpret_cast<float*>(data));
    if (type == DataType::fp16) return body(reinterpret_cast<__half*>(data));
    body(reinterpret_cast<uint8_t*>(data));
  }

  template <int width, class T>
  __device__ __forceinline__ static bool is_pack(const T* first, int64_t step, int count) {
    return width > 1 && step == 1 && count >= width && reinterpret_cast<uintptr_t>(first) % sizeof(Pack<T, width>) == 0;
  }
};

}  // namespace snugnet::cuda
