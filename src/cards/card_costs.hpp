#pragma once

#include "cards/cards.hpp"
#include "cards/tiling.hpp"
#include "plan/device_model.hpp"

namespace snugnet {

// What holds for any CUDA card, whether it is here or only in the catalogue.

/// Whether this build has kernels that run on the card. A build without CUDA answers for the default one.
bool is_supported(const Card& card);

/// Says that it is not, and what would be.
std::string too_old(const Card& card);
/// The mend for that.
std::string how_to_build_for(int capability);

Device card_device(const Card& card, std::string id);

/// With kernels that were compiled for it.
cuda::Chip chip_of(const Card& card);

/// Throws InputError for a precision that the card lacks.
Target card_target(const Card& card, const cuda::Chip& chip, DataType precision);

Speeds card_speeds(const Card& card, DataType precision);

/// What a process can still take. For an integrated GPU the driver's figure counts the system's cache of files as used.
Bytes free_bytes(const Card& card, Bytes by_the_driver, Bytes available_on_host);

/// A new context, with the default stack for every thread that the card can hold. Snugnet shrinks the stacks at once,
/// but CUDA has no way to open a card with smaller ones.
Bytes opening_bytes(const Card& card);

/// Many of cuDNN's engines index with 32 bits, and not all of those refuse a larger tensor.
bool too_large_for_cudnn(const kernel::Convolve& call);

/// What the driver takes after planning, for kernels' code and stacks and for graphs. The figures are an H200's,
/// rounded up, in a run that times its engines.
class LateDriverMemory {
 public:
  /// cuDNN loads more code for some kinds of convolution.
  void expect(const Kernel& kernel);
  Bytes bytes(int64_t calls) const;

 private:
  bool fp32_ = false;
  bool grouped_ = false;
};

/// Stands in for a card that is not here.
class AbsentCard final : public DeviceModel {
 public:
  explicit AbsentCard(Card card) : card_(std::move(card)) {}

  Device device() const override;
  Target target(DataType precision) const override { return card_target(card_, chip_of(card_), precision); }
  Speeds speeds(DataType precision) const override { return card_speeds(card_, precision); }
  Bytes capacity_bytes() const override { return card_.usable_bytes; }
  Bytes overhead_bytes(int64_t calls) const override { return card_.context_bytes + late_.bytes(calls); }
  std::vector<Engine> engines(const Kernel& kernel) override;

 private:
  Card card_;
  LateDriverMemory late_;
};

}  // namespace snugnet
