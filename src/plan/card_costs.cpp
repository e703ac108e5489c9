#include "plan/card_costs.hpp"

#include <fmt/core.h>

#include "base/overloaded.hpp"

namespace snugnet {

bool is_supported(const Card& card) { return card.capability >= SNUGNET_OLDEST_CAPABILITY; }

std::string too_old(const Card& card) {
  return fmt::format("the {} (compute capability {:.1f}) is too old for this build, which starts at {:.1f}", card.name,
                     card.capability / 10.0, SNUGNET_OLDEST_CAPABILITY / 10.0);
}

std::string how_to_build_for(int capability) {
  if (capability < 50) return "No cuDNN 9 runs on it. Use --device cpu.";
  return fmt::format("It needs CUDA 12, cuDNN 9.10 or older, and make CUDA_ARCHS={}: see docs/old-cards.md.",
                     capability);
}

Device card_device(const Card& card, std::string id) {
  const DataType best = card.capability >= 80   ? DataType::bf16
                        : card.capability >= 70 ? DataType::fp16
                                                : DataType::fp32;
  return {std::move(id), card.name, best, 2 * mebibyte, 42 * kibibyte};
}

Target card_target(const Card& card, DataType precision) {
  if (precision == DataType::bf16 && card.capability < 80) {
    throw InputError(fmt::format("the {} has no bf16", card.name), "Use --precision fp16 or fp32.");
  }
  return {precision, 16 / size_of(precision), 256};  // tensor cores read 16 bytes of channels at once
}

Speeds card_speeds(const Card& card, DataType precision) {
  // About the shares of the peaks that cuDNN, a large copy and PCIe sustain.
  const bool tf32 = card.capability >= 80;
  const double peak = is_half(precision) ? card.half_flops : tf32 ? card.half_flops / 2 : card.fp32_flops;
  return {.flops = 0.65 * peak,
          .memory_bytes_per_second = 0.8 * card.memory_bytes_per_second,
          .link_bytes_per_second = 0.85 * card.link_bytes_per_second,
          .launch_seconds = 2.5e-6,
          .channel_tile = peak > card.fp32_flops ? 64 : 16,
          .has_lanes = true};
}

void LateDriverMemory::expect(const Kernel& kernel) {
  if (const auto* convolve = std::get_if<kernel::Convolve>(&kernel)) {
    fp32_ |= convolve->x.type == DataType::fp32;
    grouped_ |= convolve->groups > 1;
  }
}

Bytes LateDriverMemory::bytes(int64_t calls) const {
  const Bytes code = (30 + (fp32_ ? 24 : 0) + (grouped_ ? 28 : 0)) * mebibyte;
  return round_up(code + calls * 7 * kibibyte, 2 * mebibyte);
}

std::vector<Engine> AbsentCard::engines(const Kernel& kernel) {
  late_.expect(kernel);
  // As much as cuDNN's good engines, or our sums over pixels, were seen to take.
  const auto sums_over = [](const View& x) { return std::max(mebibyte, 16 * x.shape.channels); };
  const Overloaded workspace = {
      [](const kernel::Convolve&) { return 4 * mebibyte; },
      [&](const kernel::MeasureBatch& call) { return sums_over(call.x); },
      [&](const kernel::ActivateBackward& call) { return sums_over(call.x); },
      [](const kernel::YoloLoss&) { return mebibyte; },
      []<class Kind>(const Kind&) { return std::is_base_of_v<kernel::Loss, Kind> ? mebibyte : 0; }};
  return {{0, std::visit(workspace, kernel)}};
}

}  // namespace snugnet
