#include "backend/cuda/card.hpp"

#include <cudnn_graph.h>
#include <fmt/core.h>

#include <array>
#include <mutex>
#include <set>

#include "backend/cuda/check.hpp"
#include "backend/cuda/kernels.hpp"
#include "base/host_memory.hpp"
#include "cards/card_costs.hpp"
#include "runtime/backend.hpp"
#include "runtime/nvml.hpp"

namespace snugnet::cuda {
namespace {

void check_device_exists(int index) {
  int count = 0;
  int driver = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  cudaDriverGetVersion(&driver);
  if (driver == 0) throw NoSuchDevice("no NVIDIA driver is installed", "Install one, or use --device cpu.");
  if (status == cudaErrorInsufficientDriver) {
    throw NoSuchDevice(fmt::format("the NVIDIA driver supports CUDA {}.{}, but this build needs CUDA {}", driver / 1000,
                                   driver % 1000 / 10, CUDART_VERSION / 1000),
                       "Update the driver, or build with an older toolkit.");
  }
  if (status == cudaErrorNoDevice) {
    throw NoSuchDevice("the NVIDIA driver sees no GPU",
                       "Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --device cpu.");
  }
  if (status == cudaErrorSystemDriverMismatch || status == cudaErrorCompatNotSupportedOnDevice) {
    throw NoSuchDevice("the NVIDIA driver's libraries and its running kernel module are of different versions",
                       "The driver was probably updated. Restart the computer.");
  }
  check(status, "looking for a GPU");
  if (index >= count) {
    throw InputError(fmt::format("there is no cuda:{}", index),
                     fmt::format("The last GPU here is cuda:{}.", count - 1));
  }
}

/// The library that is loaded need not be the one that the build found, and a newer one fails only at a convolution.
void check_cudnn_runs_on(const std::string& card, int capability) {
  constexpr size_t first_from_turing = 91100;
  const size_t version = cudnnGetVersion();
  if (capability >= 75 || version < first_from_turing) return;
  throw NoSuchDevice(fmt::format("cuDNN {}.{} does not run on the {}", version / 10000, version / 100 % 100, card),
                     "Put the folder of cuDNN 9.10 or older first in LD_LIBRARY_PATH.");
}

/// The default stack, times every thread that the card can hold, is 250 MiB on an H100. The driver raises the limit
/// again as far as a kernel needs, but not for a graph that exists already: so only a process's first job may lower it.
cudaError_t shrink_stack(int index, bool as_guest) {
  static std::mutex mutex;
  static std::set<int> opened;
  const std::scoped_lock lock(mutex);
  return opened.insert(index).second && !as_guest ? cudaDeviceSetLimit(cudaLimitStackSize, 0) : cudaSuccess;
}

/// With no room for their code, CUDA and cuDNN would each fail later, and in words that hide the cause.
void open_context(int index, const Card& card, bool as_guest) {
  constexpr Bytes least_room = 64 * mebibyte;
  const std::optional<NvmlCard> before = nvml_card_at(pci_address(index));
  cudaError_t status = cudaSetDevice(index);
  if (status == cudaSuccess) status = shrink_stack(index, as_guest);
  if (status == cudaErrorDevicesUnavailable) {
    throw Error(fmt::format("cuda:{} takes only one process at a time, and has one", index),
                "nvidia-smi shows it. Wait for it, or pick another card with --device.");
  }
  if (status != cudaErrorMemoryAllocation) check(status, "opening the GPU");
  if (status == cudaSuccess && free_on(card) >= least_room) return;
  cudaGetLastError();
  const std::string figures =
      before ? fmt::format(": {} of its {} are free, and the rest is held by {}", format_bytes(before->free_bytes),
                           format_bytes(before->identity.total_bytes), describe(before->holders))
             : "";
  throw DoesNotFit(fmt::format("other processes have left cuda:{} too full even to open{}", index, figures),
                   fmt::format("Opening it takes about {}, whatever --memory says. Stop one of them, or pick another "
                               "card with --device.",
                               format_bytes(std::max(opening_bytes(card), card.context_bytes + least_room))));
}

}  // namespace

Card open_card(int index, bool as_guest) {
  check_device_exists(index);
  cudaDeviceProp properties;
  check(cudaGetDeviceProperties(&properties, index), "opening the GPU");
  Card card = describe_card({properties.name, 10 * properties.major + properties.minor,
                             static_cast<Bytes>(properties.totalGlobalMem), properties.multiProcessorCount,
                             properties.integrated != 0});
  if (!is_supported(card)) throw NoSuchDevice(too_old(card), how_to_build_for(card.capability));
  check_cudnn_runs_on(card.name, card.capability);
  open_context(index, card, as_guest);
  ensure(compiled_capability() <= card.capability, "the kernels that load were built for this card or an older one");
  card.context_bytes = process_memory(pci_address(index).c_str()).value_or(card.context_bytes);
  card.usable_bytes = card.context_bytes + free_on(card);
  return card;
}

std::string pci_address(int index) {
  std::array<char, 32> address = {};
  check(cudaDeviceGetPCIBusId(address.data(), address.size(), index), "opening the GPU");
  return address.data();
}

Bytes free_on(const Card& current) {
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  return free_bytes(current, static_cast<Bytes>(free), current.integrated ? available_host_memory() : 0);
}

}  // namespace snugnet::cuda
