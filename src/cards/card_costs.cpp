#include "cards/card_costs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "cards/depthwise_tiling.hpp"
#include "cards/own_convolutions.hpp"

namespace snugnet {

namespace {

/// Kepler and older, and the Jetsons before Orin, whose JetPack ends at cuDNN 8.
bool lacks_cudnn_9(int capability) {
  return capability < 50 || capability == 53 || capability == 62 || capability == 72;
}

int64_t threads_per_multiprocessor(int capability) {
  if (capability == 75) return 1024;
  return capability <= 80 || capability == 90 || capability / 10 == 10 ? 2048 : 1536;
}

/// A share for each row of blocks.
int shares_on_card(const Kernel& reduce, const cuda::Chip& chip) {
  if (const auto* call = std::get_if<kernel::FusedConvolve>(&reduce)) return cuda::shares_of(call->problem(), chip);
  if (const auto* call = std::get_if<kernel::FusedConvolveBackward>(&reduce))
    return cuda::shares_of(call->problem(), chip);
  if (const auto* call = std::get_if<kernel::LayerNormBackward>(&reduce)) {
    const int64_t threads = call->x.pixels() * cuda::threads_for_pixel(call->x.shape.channels);
    const int resident = cuda::backward_residents * chip.multiprocessors;
    return static_cast<int>(std::min<int64_t>(divide_up(threads, cuda::block_threads), resident));
  }
  const auto rows = [&](std::initializer_list<View> views, int residents) {
    const View& x = *views.begin();
    const int64_t packs = x.shape.channels / cuda::pack_width(views);
    return static_cast<int>(cuda::pixel_grid(x.pixels(), packs, residents * chip.multiprocessors, cuda::depth).rows);
  };
  if (const auto* call = std::get_if<kernel::GradientReduce>(&reduce))
    return rows({call->x, call->dy, call->more_dy}, cuda::backward_residents);
  if (const auto* call = std::get_if<kernel::FusedActivateBackward>(&reduce))
    return rows({call->x, call->dy, call->more_dy, call->addend.x}, cuda::backward_residents);
  return rows({std::get<kernel::BatchNormReduce>(reduce).x}, cuda::forward_residents);
}

}  // namespace

bool is_supported(const Card& card) {
  return card.capability >= SNUGNET_OLDEST_CAPABILITY && !lacks_cudnn_9(card.capability);
}

std::string too_old(const Card& card) {
  const std::string start = fmt::format(", which starts at {:.1f}", SNUGNET_OLDEST_CAPABILITY / 10.0);
  return fmt::format("the {} (compute capability {:.1f}) is too old for this build{}", card.name,
                     card.capability / 10.0, card.capability < SNUGNET_OLDEST_CAPABILITY ? start : "");
}

std::string how_to_build_for(int capability) {
  if (lacks_cudnn_9(capability)) return "No cuDNN 9 runs on it. Use --device cpu.";
  return fmt::format("It needs CUDA 12, cuDNN 9.10 or older, and make CUDA_ARCHS={}: see docs/old-cards.md.",
                     capability);
}

Device card_device(const Card& card, std::string id) {
  // Without tensor cores fp16 gains nothing, and on a GTX 16 cuDNN's has been ten times slower and has given NaNs.
  const DataType best = !card.has_tensor_cores() ? DataType::fp32
                        : card.capability >= 80  ? DataType::bf16
                                                 : DataType::fp16;
  return {std::move(id), card.name, best, 2 * mebibyte, 42 * kibibyte, card.integrated};
}

cuda::Chip chip_of(const Card& card) {
  return {card.multiprocessors, card.capability, card.has_tensor_cores() ? card.capability : 0};
}

Target card_target(const Card& card, const cuda::Chip& chip, DataType precision) {
  if (precision == DataType::bf16 && card.capability < 80) {
    throw InputError(fmt::format("the {} has no bf16", card.name), "Use --precision fp16 or fp32.");
  }
  return {
      .precision = precision,
      .channel_multiple = 16 / size_of(precision),  // tensor cores read 16 bytes of channels at once
      .alignment = 256,
      .sum_bytes = sizeof(float),
      .shares = [chip](const Kernel& reduce) { return shares_on_card(reduce, chip); },
      .fuses = [chip, speeds = card_speeds(card, precision)](
                   const kernel::ConvolutionProblem& problem) { return cuda::pays_to_fuse(problem, chip, speeds); }};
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
          .has_streams = true,
          .instructions_per_second = 0.3 * card.fp32_flops};
}

Bytes free_bytes(const Card& card, Bytes by_the_driver, Bytes available_on_host) {
  return card.integrated ? available_on_host : by_the_driver;
}

Bytes opening_bytes(const Card& card) {
  const Bytes bare = card.context_bytes - 30 * mebibyte;
  return bare + card.multiprocessors * threads_per_multiprocessor(card.capability) * kibibyte;
}

bool too_large_for_cudnn(const kernel::Convolve& call) {
  return std::max({call.x.elements(), call.weights.elements(), call.y.elements()}) > INT32_MAX;
}

void LateDriverMemory::expect(const Kernel& kernel) {
  if (const auto* convolve = std::get_if<kernel::Convolve>(&kernel)) {
    fp32_ |= convolve->x.type == DataType::fp32;
    grouped_ |= convolve->groups > 1 && !cuda::is_tiled_depthwise(convolve->problem());
  }
}

Bytes LateDriverMemory::bytes(int64_t calls) const {
  const Bytes code = (30 + (fp32_ ? 24 : 0) + (grouped_ ? 28 : 0)) * mebibyte;
  return round_up(code + calls * 5 * kibibyte, 2 * mebibyte);
}

Device AbsentCard::device() const {
  Device device = card_device(card_, "card");
  device.opening_bytes = opening_bytes(card_);
  return device;
}

std::vector<Engine> AbsentCard::engines(const Kernel& kernel) {
  late_.expect(kernel);
  // As much as cuDNN's good engines, or our losses, were seen to take.
  const Overloaded workspace = {
      [&](const kernel::Convolve& call) { return cuda::own_workspace(call, chip_of(card_)).value_or(4 * mebibyte); },
      [](const kernel::Strided& call) { return cuda::strided_workspace(call); },
      [](const kernel::YoloLoss&) { return mebibyte; },
      [](const kernel::AnchorFreeLoss& call) { return call.workspace_bytes(); },
      []<class Kind>(const Kind&) { return std::is_base_of_v<kernel::Loss, Kind> ? mebibyte : 0; }};
  const auto* convolve = std::get_if<kernel::Convolve>(&kernel);
  return {{0, std::visit(workspace, kernel), convolve != nullptr && too_large_for_cudnn(*convolve)}};
}

}  // namespace snugnet
