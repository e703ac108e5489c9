#include "runtime/installed_cards.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/host_memory.hpp"
#include "cards/card_costs.hpp"
#include "runtime/driver_library.hpp"

namespace snugnet {
namespace {

template <class... Arguments>
bool call_cuda(const char* name, Arguments... arguments) {
  return call_driver("libcuda.so.1", name, arguments...);
}

std::optional<CudaDevice> cuda_device(int index) {
  enum Attribute : int { multiprocessors = 16, integrated = 18, major = 75, minor = 76 };  // of CUdevice_attribute
  int device = 0;
  std::array<char, 256> name = {};
  std::array<char, 32> address = {};
  size_t total = 0;
  if (!call_cuda("cuDeviceGet", &device, index) ||
      !call_cuda("cuDeviceGetName", name.data(), static_cast<int>(name.size()), device) ||
      !call_cuda("cuDeviceTotalMem_v2", &total, device)) {
    return std::nullopt;
  }
  call_cuda("cuDeviceGetPCIBusId", address.data(), static_cast<int>(address.size()), device);
  const auto read = [device](int attribute) {
    int value = 0;
    call_cuda("cuDeviceGetAttribute", &value, attribute, device);
    return value;
  };
  return CudaDevice{{name.data(), 10 * read(major) + read(minor), static_cast<Bytes>(total), read(multiprocessors),
                     read(integrated) != 0},
                    address.data()};
}

}  // namespace

InstalledCard installed_card(const CudaDevice& device, const NvmlLookup& nvml, Bytes available_on_host) {
  Card card = describe_card(device.identity);
  const NvmlCard seen = nvml(device.pci_address).value_or(NvmlCard{.free_bytes = card.total_bytes});
  // A slice of a card has the whole one's address.
  card.usable_bytes = free_bytes(card, std::min(seen.free_bytes, card.total_bytes), available_on_host);
  return {std::move(card), seen.holders};
}

std::optional<InstalledCard> installed_card(int index) {
  ask_for_lazy_loading();
  if (call_cuda("cuInit", 0U)) {
    const std::optional<CudaDevice> device = cuda_device(index);
    return device ? std::optional(installed_card(*device, nvml_card_at, available_host_memory())) : std::nullopt;
  }
  // Where CUDA does not start, `doctor` and the forecasts can still say what is there.
  const std::optional<NvmlCard> seen = nvml_card(index);
  if (!seen) return std::nullopt;
  const NvmlLookup same = [&seen](const std::string&) { return *seen; };
  return installed_card({seen->identity}, same, available_host_memory());
}

void ask_for_lazy_loading() { setenv("CUDA_MODULE_LOADING", "LAZY", 0); }

}  // namespace snugnet
