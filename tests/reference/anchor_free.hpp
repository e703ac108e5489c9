#pragma once

#include "reference/memory.hpp"

namespace snugnet::reference {

/// Which target each cell of an anchor-free head learns, and how much.
struct Assignment {
  struct Match {
    std::array<double, 4> box = {};  // left, top, right, bottom
    int class_id = -1;
    double quality = 0;
  };

  std::vector<std::vector<Match>> matches;  // by image and cell
  /// How close the closest decision was. Below the rounding of float32, a backend may rightly decide otherwise.
  double margin = 1;
};

Assignment assign(const kernel::AnchorFreeLoss& call, Memory& memory);

/// The function whose gradient the kernel gives, without its share and its loss scale.
double loss_under(const Assignment& assignment, const kernel::AnchorFreeLoss& call, Memory& memory);

}  // namespace snugnet::reference
