#pragma once

// A .weights file does not say its layers' shapes. For one that does not fit, its size and its values give clues.

#include "base/file.hpp"
#include "graph/weights.hpp"

namespace snugnet {

/// The first layer of the network whose weights the file may not hold as they are.
struct Parting {
  int layer = 0;
  std::optional<int64_t> filters;  // what the file has there, if that alone explains its size
};

std::optional<Parting> find_parting(const Path& weights, const Network& network);

}  // namespace snugnet
