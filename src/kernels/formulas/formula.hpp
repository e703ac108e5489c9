#pragma once

#include "kernels/addresses.hpp"

namespace snugnet {

template <class Kind, class Element>
struct Formula;

}  // namespace snugnet
