#include "backend/cuda/check.hpp"

#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

template <class Kind = Error>
std::string message_for(cudaError_t status) {
  return message_of<Kind>([status] { cuda::check(status, "loading the kernels"); });
}

TEST(CudaStatus, OfSuccessIsNoError) { EXPECT_NO_THROW(cuda::check(cudaSuccess, "loading the kernels")); }

TEST(CudaStatus, OfABuildForOtherCardsSaysHowToBuildAgain) {
  for (const cudaError_t status : {cudaErrorNoKernelImageForDevice, cudaErrorUnsupportedPtxVersion}) {
    EXPECT_THAT(message_for(status),
                AllOf(says("no kernels for this GPU", "CUDA_ARCHS=native"), Not(HasSubstr("memory"))));
  }
}

TEST(CudaStatus, OfAFailedAllocationIsAJobThatDoesNotFit) {
  EXPECT_THAT(message_for<DoesNotFit>(cudaErrorMemoryAllocation),
              says("ran out of memory while loading the kernels", "nvidia-smi"));
}

TEST(CudaStatus, OfAnyOtherFailureKeepsItsOwnName) {
  EXPECT_THAT(message_for(cudaErrorLaunchTimeout),
              AllOf(says("while loading the kernels", "cudaErrorLaunchTimeout"), Not(HasSubstr("memory"))));
}

}  // namespace
}  // namespace snugnet::testing
