#include "runtime/nvml.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include "base/text.hpp"
#include "runtime/driver_library.hpp"

namespace snugnet {
namespace {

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
  return call_driver("libnvidia-ml.so.1", name, arguments...);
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

bool find_at(const char* pci_address, void** card) {
  return start() && call("nvmlDeviceGetHandleByPciBusId_v2", pci_address, card);
}

constexpr const char* computing = "nvmlDeviceGetComputeRunningProcesses_v3";
constexpr const char* drawing = "nvmlDeviceGetGraphicsRunningProcesses_v3";

std::vector<Holder> processes_on(void* card, const char* query) {
  unsigned count = 256;
  std::vector<ProcessInfo> infos(count);
  infos.resize(call(query, card, &count, infos.data()) ? count : 0);
  std::vector<Holder> processes(infos.size());
  std::ranges::transform(infos, processes.begin(), [](const ProcessInfo& info) {
    return Holder{info.pid, "", std::max<Bytes>(static_cast<Bytes>(info.bytes), 0)};  // all ones for no figure
  });
  return processes;
}

std::vector<Holder> holders_of(void* card) {
  std::vector<Holder> holders;
  for (const char* query : {computing, drawing}) {
    for (Holder& holder : processes_on(card, query)) {
      if (holder.process == getpid() || std::ranges::count(holders, holder.process, &Holder::process) > 0) continue;
      std::getline(std::ifstream(fmt::format("/proc/{}/comm", holder.process)), holder.name);
      holders.push_back(std::move(holder));
    }
  }
  std::ranges::stable_sort(holders, std::greater(), &Holder::bytes);
  return holders;
}

std::optional<NvmlCard> read_card(void* card) {
  std::array<char, 96> name = {};
  MemoryInfo memory = {};
  int major = 0;
  int minor = 0;
  if (!call("nvmlDeviceGetName", card, name.data(), static_cast<unsigned>(name.size())) ||
      !call("nvmlDeviceGetMemoryInfo", card, &memory) ||
      !call("nvmlDeviceGetCudaComputeCapability", card, &major, &minor)) {
    return std::nullopt;
  }
  CardIdentity identity = {name.data(), 10 * major + minor, static_cast<Bytes>(memory.total)};
  return NvmlCard{std::move(identity), static_cast<Bytes>(memory.free), holders_of(card)};
}

}  // namespace

std::optional<NvmlCard> nvml_card(int index) {
  void* card = nullptr;
  return start() && find_visible(index, &card) ? read_card(card) : std::nullopt;
}

std::optional<NvmlCard> nvml_card_at(const std::string& pci_address) {
  void* card = nullptr;
  return find_at(pci_address.c_str(), &card) ? read_card(card) : std::nullopt;
}

std::string describe(std::span<const Holder> holders) {
  constexpr size_t most_named = 4;
  if (holders.empty()) return "processes that cannot be seen from here, as in a container or under WSL";
  std::string text;
  for (const auto& [process, name, bytes] : holders.first(std::min(holders.size(), most_named))) {
    text += text.empty() ? "" : ", ";
    text += name.empty() ? fmt::format("process {}", process) : fmt::format("{} (process {})", name, process);
    text += bytes > 0 ? " with " + format_bytes(bytes) : "";
  }
  return holders.size() > most_named ? fmt::format("{} and {} more", text, holders.size() - most_named) : text;
}

std::optional<InstalledDriver> installed_driver() {
  std::array<char, 80> version = {};
  int cuda = 0;
  if (!start() || !call("nvmlSystemGetDriverVersion", version.data(), static_cast<unsigned>(version.size()))) {
    return std::nullopt;
  }
  call("nvmlSystemGetCudaDriverVersion", &cuda);
  return InstalledDriver{version.data(), cuda};
}

std::optional<Bytes> process_memory(const char* pci_address) {
  void* card = nullptr;
  if (!find_at(pci_address, &card)) return std::nullopt;
  for (const Holder& holder : processes_on(card, computing)) {
    if (holder.process == getpid() && holder.bytes > 0) return holder.bytes;
  }
  return std::nullopt;
}

}  // namespace snugnet
