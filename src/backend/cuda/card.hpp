#pragma once

#include <string>

#include "plan/cards.hpp"

namespace snugnet::cuda {

/// Makes a GPU the current one, and describes it as the catalogue would. Throws NoSuchDevice if there is none to use.
Card open_card(int index);

std::string pci_address(int index);

/// On the current card.
Bytes free_on_card();

}  // namespace snugnet::cuda
