#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

namespace snugnet::cuda {

/// Throws an Error that names the true cause. `doing` completes "CUDA failed while ...".
void check(cudaError_t status, std::string_view doing);

}  // namespace snugnet::cuda
