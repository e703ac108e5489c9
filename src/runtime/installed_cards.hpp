#pragma once

// This machine's GPUs, found without opening them.

#include <functional>

#include "runtime/nvml.hpp"

namespace snugnet {

struct InstalledCard {
  Card card;                    // its usable_bytes are what is free now
  std::vector<Holder> holders;  // the largest first
};

/// The GPU that CUDA calls number `index`. It needs only the driver, and takes none of the card's memory.
std::optional<InstalledCard> installed_card(int index);

/// A GPU as CUDA's driver lists it.
struct CudaDevice {
  CardIdentity identity;
  std::string pci_address;
};

using NvmlLookup = std::function<std::optional<NvmlCard>(const std::string& pci_address)>;

/// Adds what NVML knows. It numbers cards by address and CUDA by speed, so only the address ties the two together.
InstalledCard installed_card(const CudaDevice& device, const NvmlLookup& nvml, Bytes available_on_host);

/// Call before CUDA starts. Up to 12.1 it would otherwise load every kernel of cuDNN onto the card. A setting of the
/// user's own stands.
void ask_for_lazy_loading();

}  // namespace snugnet
