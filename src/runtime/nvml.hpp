#pragma once

#include <optional>
#include <string>

#include "base/bytes.hpp"

namespace snugnet {

struct InstalledCard {
  std::string name;
  int capability = 0;  // 75 for compute capability 7.5
  Bytes total_bytes = 0;
  Bytes free_bytes = 0;
};

/// GPU number `index` of those that CUDA_VISIBLE_DEVICES lets through. It needs only the driver, and takes no memory.
std::optional<InstalledCard> installed_card(int index);

/// What nvidia-smi shows for this process on the card at a PCI address. Nothing where NVML is missing or gives no
/// figure for each process, as under WSL and in some containers.
std::optional<Bytes> process_memory(const char* pci_address);

/// The peak of the card's PCIe link in this machine, each way.
std::optional<double> link_bytes_per_second(const char* pci_address);

}  // namespace snugnet
