#include "job/device_context.hpp"

#include <algorithm>

#include "api/inputs.hpp"
#include "base/host_memory.hpp"
#include "base/text.hpp"
#include "cards/card_costs.hpp"
#include "runtime/installed_cards.hpp"

namespace snugnet {
namespace {

/// Left alone when no budget is given, for the desktop and the driver.
constexpr Bytes margin = 128 * mebibyte;
/// On an integrated GPU, the image loader and all other programs must do with it too.
constexpr Bytes integrated_margin = 512 * mebibyte;

/// What cuDNN and the driver take of the computer's memory after planning, as they load and time their kernels.
constexpr Bytes late_driver_host_bytes = 512 * mebibyte;

constexpr Bytes exchange_graph_bytes = 32 * mebibyte;
/// Its buffers, code and stacks. They vary with the cards and their links, so a run measures them.
constexpr Bytes likely_nccl_bytes = 1024 * mebibyte;

/// The card on which the figures were measured. Few have a larger context.
constexpr std::string_view stand_in = "H100 80GB";

std::unique_ptr<DeviceModel> absent_card(const Card& card, const Options& options) {
  if (!is_supported(card)) options.warn(too_old(card));
  return std::make_unique<AbsentCard>(card);
}

std::unique_ptr<DeviceModel> choose_device(const Options& options) {
  if (options.card) return absent_card(find_card(*options.card), options);
  return choose_backend(options);
}

}  // namespace

ChosenCard::ChosenCard(const Options& options) {
  const std::optional<int> gpu = chosen_gpu(options);
  if (options.card) {
    card = find_card(*options.card);
  } else if (const auto installed = gpu ? installed_card(*gpu) : std::nullopt) {
    card = installed->card;
  } else {
    card = find_card(stand_in);
    budget = options.memory;
    assumed = true;
    return;
  }
  budget = std::min(options.memory.value_or(card.usable_bytes), card.usable_bytes);
}

DeviceContext::DeviceContext(std::unique_ptr<DeviceModel> device, std::optional<Bytes> memory, const Options& options)
    : device_model(std::move(device)),
      target(device_model->target(choose_precision(options, device_model->device()))),
      asked(memory),
      most_offloaded(host_budget(options)),
      ranks(std::max(static_cast<int>(options.gpus.size()), 1)),
      rules{most_offloaded, options.deterministic, ranks > 1} {
  measure(0);
}

void DeviceContext::join(Team& others) {
  team = &others;
  ranks = team->rank().count;
  rules.shared = true;
  backend()->join(others);
}

Bytes DeviceContext::exchange_bytes() const {
  if (!rules.shared || is_cpu()) return 0;
  return exchange_graph_bytes + (team == nullptr ? likely_nccl_bytes : 0);
}

void DeviceContext::measure(Bytes fixed_host_bytes) {
  const bool integrated = device_model->device().integrated;
  const Bytes late_host_bytes = is_cpu() ? 0 : late_driver_host_bytes;
  capacity = device_model->capacity_bytes();
  if (uses_host_memory()) capacity = std::max<Bytes>(capacity / sharers() - fixed_host_bytes - late_host_bytes, 0);
  const Bytes left_alone = backend() == nullptr ? 0 : integrated ? integrated_margin : margin;
  budget = std::clamp<Bytes>(asked.value_or(capacity - left_alone), 0, capacity);
  if (backend() == nullptr) return;
  host_capacity = std::max<Bytes>(available_host_memory() / sharers() - late_host_bytes, 0);
  rules.host_bytes = std::min(most_offloaded, std::max<Bytes>(*host_capacity - fixed_host_bytes, 0) / 2);
}

DeviceContext::DeviceContext(const Options& options) : DeviceContext(choose_device(options), options.memory, options) {}

DeviceContext::DeviceContext(const ChosenCard& chosen, const Options& options)
    : DeviceContext(absent_card(chosen.card, options), chosen.budget, options) {}

bool wants_cpu(const Options& options) { return !options.card && !chosen_gpu(options); }

}  // namespace snugnet
