#pragma once

// Snugnet's memory beside Darknet's, for one model on one card.

#include <optional>
#include <string>

#include "forecast/darknet_job.hpp"

namespace snugnet {

struct Rivals {
  JobSettings settings;
  ChosenCard card;     // found before Snugnet opens it, and takes some of its memory
  DarknetRun darknet;  // its `inference` holds for both
  ModelSource source;
  std::optional<Model> model;  // as Snugnet reads the source; if it cannot, `refusal` says why
  std::string refusal;
};

/// Throws InputError if neither can run the model.
Comparison compare_memory(const Rivals& rivals);

/// The comparison, and the figures behind it.
Profile profile_memory(const Rivals& rivals);

/// Runs one side of a comparison. If it cannot take the model, gives nothing and says why in `refusal`.
template <class Side>
auto unless_refused(std::string& refusal, Side side) -> std::optional<decltype(side())> {
  try {
    return side();
  } catch (const InputError& error) {
    refusal = error.what();
    return std::nullopt;
  }
}

}  // namespace snugnet
