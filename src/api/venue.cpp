#include "api/venue.hpp"

#include <algorithm>

#include "api/inputs.hpp"
#include "base/text.hpp"
#include "plan/card_costs.hpp"
#include "runtime/nvml.hpp"

namespace snugnet {
namespace {

/// Left alone when no budget is given, for the desktop and the driver.
constexpr Bytes margin = 128 * mebibyte;

/// The card on which the figures were measured. Few have a larger context.
constexpr std::string_view stand_in = "H100 80GB";

std::unique_ptr<Site> absent_site(const Card& card, const Options& options) {
  if (!is_supported(card)) options.warn(too_old(card));
  return std::make_unique<AbsentCard>(card);
}

std::unique_ptr<Site> choose_site(const Options& options) {
  if (options.card) return absent_site(find_card(*options.card), options);
  return choose_backend(options);
}

}  // namespace

ChosenCard::ChosenCard(const Options& options) {
  const std::optional<int> gpu = chosen_gpu(options);
  if (options.card) {
    card = find_card(*options.card);
  } else if (const auto installed = gpu ? installed_card(*gpu) : std::nullopt) {
    card = similar_card(installed->capability, installed->total_bytes);
    card.name = installed->name;
    card.capability = installed->capability;
    card.usable_bytes = installed->free_bytes;
  } else {
    card = find_card(stand_in);
    budget = options.memory;
    assumed = true;
    return;
  }
  budget = std::min(options.memory.value_or(card.usable_bytes), card.usable_bytes);
}

Venue::Venue(std::unique_ptr<Site> place, std::optional<Bytes> memory, const Options& options)
    : site(std::move(place)),
      target(site->target(choose_precision(options, site->device()))),
      rules{host_budget(options), options.deterministic},
      capacity(site->capacity_bytes()) {
  const bool is_here = dynamic_cast<const Backend*>(site.get()) != nullptr;
  budget = std::clamp<Bytes>(memory.value_or(capacity - (is_here ? margin : 0)), 0, std::max<Bytes>(capacity, 0));
}

Venue::Venue(const Options& options) : Venue(choose_site(options), options.memory, options) {}

Venue::Venue(const ChosenCard& chosen, const Options& options)
    : Venue(absent_site(chosen.card, options), chosen.budget, options) {}

bool wants_cpu(const Options& options) { return !options.card && !chosen_gpu(options); }

}  // namespace snugnet
