#include "job/device_context.hpp"

#include <algorithm>
#include <utility>

#include "base/host_memory.hpp"
#include "cards/card_costs.hpp"
#include "job/devices.hpp"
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

}  // namespace

DeviceContext::DeviceContext(std::unique_ptr<Backend> opened, JobSettings asked)
    : settings(std::move(asked)), backend(opened.get()), device_model(std::move(opened)) {
  apply_settings();
}

DeviceContext::DeviceContext(const Card& card, JobSettings asked)
    : settings(std::move(asked)), device_model(std::make_unique<AbsentCard>(card)) {
  if (!is_supported(card)) settings.warn(too_old(card));
  apply_settings();
}

void DeviceContext::apply_settings() {
  target = device_model->target(choose_precision(settings, device_model->device()));
  // The fused step rounds otherwise than the plain one, and only that runs under every budget.
  if (settings.deterministic) target.fuses = {};
  most_offloaded = settings.host_budget();
  ranks = std::max(static_cast<int>(settings.gpus.size()), 1);
  rules = {most_offloaded, settings.deterministic, ranks > 1};
  settle_budget(0);
}

void DeviceContext::join(Team& others) {
  team = &others;
  ranks = team->rank().count;
  rules.shared = true;
  backend->join(others);
}

Bytes DeviceContext::exchange_bytes() const {
  if (!rules.shared || is_cpu()) return 0;
  return exchange_graph_bytes + (team == nullptr ? likely_nccl_bytes : 0);
}

void DeviceContext::settle_budget(Bytes fixed_host_bytes) {
  const bool integrated = device_model->device().integrated;
  const Bytes late_host_bytes = is_cpu() ? 0 : late_driver_host_bytes;
  capacity = device_model->capacity_bytes();
  if (uses_host_memory()) capacity = std::max<Bytes>(capacity / sharers() - fixed_host_bytes - late_host_bytes, 0);
  const Bytes left_alone = backend == nullptr ? 0 : integrated ? integrated_margin : margin;
  budget = std::clamp<Bytes>(settings.memory.value_or(capacity - left_alone), 0, capacity);
  if (backend == nullptr) return;
  host_capacity = std::max<Bytes>(available_host_memory() / sharers() - late_host_bytes, 0);
  rules.host_bytes = std::min(most_offloaded, std::max<Bytes>(*host_capacity - fixed_host_bytes, 0) / 2);
}

DeviceContext open_device(const JobSettings& settings) {
  if (settings.card) return {find_card(*settings.card), settings};
  return {choose_backend(settings), settings};
}

ChosenCard::ChosenCard(const JobSettings& settings) {
  const std::optional<int> gpu = chosen_gpu(settings);
  if (settings.card) {
    card = find_card(*settings.card);
  } else if (const auto installed = gpu ? installed_card(*gpu) : std::nullopt) {
    card = installed->card;
  } else {
    card = find_card(stand_in);
    budget = settings.memory;
    assumed = true;
    return;
  }
  budget = std::min(settings.memory.value_or(card.usable_bytes), card.usable_bytes);
}

DeviceContext ChosenCard::context(JobSettings settings) const {
  settings.memory = budget;
  return {card, std::move(settings)};
}

}  // namespace snugnet
