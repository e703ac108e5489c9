#include "backend/cuda/process_memory.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <vector>

namespace snugnet::cuda {
namespace {

// NVML comes with the driver, not with the toolkit, so it is found at run time and its three calls are declared here.

struct ProcessInfo {
  unsigned pid;
  unsigned long long bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct Nvml {
  int (*find_card)(const char* pci_address, void** card) = nullptr;
  int (*list_processes)(void* card, unsigned* count, ProcessInfo* processes) = nullptr;

  Nvml() {
    void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return;
    const auto start = reinterpret_cast<int (*)()>(dlsym(library, "nvmlInit_v2"));
    if (start == nullptr || start() != 0) return;
    find_card = reinterpret_cast<decltype(find_card)>(dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2"));
    list_processes =
        reinterpret_cast<decltype(list_processes)>(dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3"));
  }
};

}  // namespace

std::optional<Bytes> process_memory(const char* pci_address) {
  static const Nvml nvml;
  if (nvml.find_card == nullptr || nvml.list_processes == nullptr) return std::nullopt;
  void* card = nullptr;
  unsigned count = 256;
  std::vector<ProcessInfo> processes(count);
  if (nvml.find_card(pci_address, &card) != 0 || nvml.list_processes(card, &count, processes.data()) != 0)
    return std::nullopt;
  processes.resize(count);
  for (const ProcessInfo& process : processes) {
    const auto bytes = static_cast<Bytes>(process.bytes);  // all ones where there is no figure
    if (process.pid == static_cast<unsigned>(getpid()) && bytes > 0) return bytes;
  }
  return std::nullopt;
}

}  // namespace snugnet::cuda
