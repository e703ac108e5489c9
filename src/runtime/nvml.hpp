#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cards/cards.hpp"

namespace snugnet {

/// Another process on a card.
struct Holder {
  int64_t process = 0;
  std::string name;  // empty if it cannot be seen from here
  Bytes bytes = 0;   // 0 where there is no figure
};

/// A card as nvidia-smi shows it.
struct NvmlCard {
  CardIdentity identity;  // without multiprocessors
  Bytes free_bytes = 0;
  std::vector<Holder> holders;  // the largest first
};

// These take no memory. They give nothing for an integrated GPU, as NVML has no figures for its memory.

/// GPU number `index` of those that CUDA_VISIBLE_DEVICES lets through, in NVML's order, which need not be CUDA's.
std::optional<NvmlCard> nvml_card(int index);
std::optional<NvmlCard> nvml_card_at(const std::string& pci_address);

/// "python3 (process 812) with 9,000 MiB, Xorg (process 95) with 310 MiB", or that they cannot be seen.
std::string describe(std::span<const Holder> holders);

struct InstalledDriver {
  std::string version;
  int cuda = 0;  // the newest that it supports: 12040 for 12.4
};

std::optional<InstalledDriver> installed_driver();

/// What nvidia-smi shows for this process on the card at a PCI address. Nothing where NVML is missing or gives no
/// figure for each process, as under WSL and in some containers.
std::optional<Bytes> process_memory(const char* pci_address);

}  // namespace snugnet
