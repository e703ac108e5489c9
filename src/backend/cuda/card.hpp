#pragma once

#include <string>

#include "plan/cards.hpp"

namespace snugnet::cuda {

/// Makes a GPU the current one, and describes it as the catalogue would. Throws NoSuchDevice if there is none to use,
/// and DoesNotFit if other processes have left no room to start in.
Card open_card(int index);

std::string pci_address(int index);

/// On the current card.
Bytes free_on_card();
Bytes total_on_card();

}  // namespace snugnet::cuda
