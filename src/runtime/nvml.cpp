#include "runtime/nvml.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "base/text.hpp"

namespace snugnet {
namespace {

// NVML comes with the driver, not with the toolkit, so it is found at run time and the little that we use of it is
// declared here.

struct ProcessInfo {
  unsigned pid;
  unsigned long long bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct MemoryInfo {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

template <class... Arguments>
bool call(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

bool start() {
  static const bool started = call("nvmlInit_v2");
  return started;
}

bool find_visible(int index, void** card) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr) return call("nvmlDeviceGetHandleByIndex_v2", static_cast<unsigned>(index), card);
  const std::vector<std::string_view> names = split(visible, ",");
  if (index >= std::ssize(names)) return false;
  const auto number = parse_integer(names[index]);
  return number ? call("nvmlDeviceGetHandleByIndex_v2", static_cast<unsigned>(*number), card)
                : call("nvmlDeviceGetHandleByUUID", std::string(names[index]).c_str(), card);
}

template <class... Arguments>
bool ask_card(const char* pci_address, const char* name, Arguments... arguments) {
  void* card = nullptr;
  return start() && call("nvmlDeviceGetHandleByPciBusId_v2", pci_address, &card) && call(name, card, arguments...);
}

}  // namespace

std::optional<InstalledCard> installed_card(int index) {
  void* card = nullptr;
  std::array<char, 96> name = {};
  MemoryInfo memory = {};
  int major = 0;
  int minor = 0;
  if (!start() || !find_visible(index, &card) ||
      !call("nvmlDeviceGetName", card, name.data(), static_cast<unsigned>(name.size())) ||
      !call("nvmlDeviceGetMemoryInfo", card, &memory) ||
      !call("nvmlDeviceGetCudaComputeCapability", card, &major, &minor)) {
    return std::nullopt;
  }
  return InstalledCard{name.data(), 10 * major + minor, static_cast<Bytes>(memory.total),
                       static_cast<Bytes>(memory.free)};
}

std::optional<Bytes> process_memory(const char* pci_address) {
  unsigned count = 256;
  std::vector<ProcessInfo> processes(count);
  if (!ask_card(pci_address, "nvmlDeviceGetComputeRunningProcesses_v3", &count, processes.data())) return std::nullopt;
  processes.resize(count);
  for (const ProcessInfo& process : processes) {
    const auto bytes = static_cast<Bytes>(process.bytes);  // all ones where there is no figure
    if (process.pid == static_cast<unsigned>(getpid()) && bytes > 0) return bytes;
  }
  return std::nullopt;
}

std::optional<double> link_bytes_per_second(const char* pci_address) {
  constexpr double third_generation_lane = 0.985e9;
  unsigned generation = 0;
  unsigned lanes = 0;
  if (!ask_card(pci_address, "nvmlDeviceGetMaxPcieLinkGeneration", &generation) ||
      !ask_card(pci_address, "nvmlDeviceGetMaxPcieLinkWidth", &lanes) || lanes == 0) {
    return std::nullopt;
  }
  return std::ldexp(third_generation_lane * lanes, static_cast<int>(generation) - 3);
}

}  // namespace snugnet
