#pragma once

#include <string>

#include "cards/cards.hpp"

namespace snugnet::cuda {

/// Makes a GPU the current one, and describes it from the catalogue. Throws NoSuchDevice if there is none to use,
/// and DoesNotFit if other processes have left no room to start in.
Card open_card(int index, bool as_guest = false);

std::string pci_address(int index);

/// The card must be the current one.
Bytes free_on(const Card& current);

}  // namespace snugnet::cuda
