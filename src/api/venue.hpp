#pragma once

// Where a job would run, and in how much memory. Not public.

#include <memory>

#include "api/snugnet.hpp"
#include "plan/cards.hpp"
#include "plan/planner.hpp"
#include "plan/site.hpp"

namespace snugnet {

/// The GPU that a forecast is for, found without opening it: the card named, else this machine's, else a stand-in.
struct ChosenCard {
  explicit ChosenCard(const Options& options);

  Card card;
  std::optional<Bytes> budget;  // none for a stand-in without --memory
  bool assumed = false;
};

struct Venue {
  /// The card named, else the device that the options choose.
  explicit Venue(const Options& options);
  /// That card, modelled as if it were not here.
  Venue(const ChosenCard& chosen, const Options& options);

  std::unique_ptr<Site> site;
  Target target;
  PlannerRules rules;
  Bytes capacity = 0;
  Bytes budget = 0;

 private:
  Venue(std::unique_ptr<Site> place, std::optional<Bytes> memory, const Options& options);
};

/// Whether the options insist on the CPU, so that no GPU is of interest.
bool wants_cpu(const Options& options);

}  // namespace snugnet
