#include "backend/cuda/check.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace snugnet::cuda {

void check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  if (status == cudaErrorMemoryAllocation) {
    throw DoesNotFit(fmt::format("the GPU ran out of memory while {}", doing),
                     "Other processes hold it: nvidia-smi lists them. Stop one, or pick another card with --device.");
  }
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion) {
    throw Error("this build has no kernels for this GPU", "Build again on this machine: make CUDA_ARCHS=native");
  }
  throw Error(
      fmt::format("CUDA failed while {}: {} ({})", doing, cudaGetErrorString(status), cudaGetErrorName(status)));
}

}  // namespace snugnet::cuda
