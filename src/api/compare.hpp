#pragma once

// What compare(), sweep() and profile() share. Not public.

#include "api/snugnet.hpp"

namespace snugnet {

/// The same options, but a warning that two readers of one file both give is passed on once.
Options warning_once(Options options);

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
