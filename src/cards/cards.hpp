#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace snugnet {

/// A GPU of the catalogue. Rates are the maker's peaks.
struct Card {
  std::string name;         // ends in the memory size: "GTX 1060 6GB"
  int capability = 0;       // 75 for compute capability 7.5
  Bytes usable_bytes = 0;   // the total that nvidia-smi shows, less an estimate of what the driver reserves
  Bytes context_bytes = 0;  // what Snugnet holds outside its arena
  int multiprocessors = 0;
  double memory_bytes_per_second = 0;
  double link_bytes_per_second = 0;  // PCIe, each way; 0 if integrated
  double fp32_flops = 0;
  double half_flops = 0;  // dense tensor-core rate with fp32 sums; fp32_flops where there are no tensor cores
  bool measured = false;  // whether the total memory and the context were read off such a card
  Bytes total_bytes = 0;
  bool integrated = false;  // as on a Jetson: its memory is the computer's

  bool has_tensor_cores() const { return half_flops > fp32_flops; }
};

/// What the driver tells of a card that is here.
struct CardIdentity {
  std::string name;
  int capability = 0;
  Bytes total_bytes = 0;
  int multiprocessors = 0;  // 0: not known
  bool integrated = false;
};

std::span<const Card> card_catalogue();

/// Forgives case, blanks, punctuation and makers' words. Throws an InputError that lists the near or ambiguous names.
const Card& find_card(std::string_view name);

/// Its row of the catalogue, under its own name and with all its memory. A card that has none gets the row of the
/// nearest of its kind, scaled to its multiprocessors.
Card describe_card(const CardIdentity& identity);

}  // namespace snugnet
