#pragma once

#include <optional>

#include "base/bytes.hpp"

namespace snugnet::cuda {

/// What nvidia-smi shows for this process on the card at a PCI address. Nothing where NVML is missing or gives no
/// figure for each process, as under WSL and in some containers.
std::optional<Bytes> process_memory(const char* pci_address);

/// The peak of the card's PCIe link in this machine, each way.
std::optional<double> link_bytes_per_second(const char* pci_address);

}  // namespace snugnet::cuda
