#pragma once

#include "backend/cuda/handles.hpp"
#include "kernels/addresses.hpp"
#include "runtime/exchanges.hpp"

namespace snugnet::cuda {

/// The current card's connection to those of the other ranks.
class Nccl {
 public:
  /// All ranks make it together. When it returns, NCCL has taken all its memory.
  explicit Nccl(Team& team);

  void queue(const Exchange& exchange, const Addresses& addresses, cudaStream_t stream) const;

 private:
  void all_reduce(float* values, size_t count, ReduceOp how, cudaStream_t stream) const;

  std::unique_ptr<void, void (*)(void*)> communicator_;
};

}  // namespace snugnet::cuda
