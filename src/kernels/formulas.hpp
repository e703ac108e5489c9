#pragma once

// Formula<Kind, Element> is a kernel of kernels/formula_kernels.hpp with its addresses: plain data that runs on the
// host and on a device. Element stands for the step's precision. A Loss's formula returns its slot's loss.

#include "kernels/formulas/heads.hpp"
#include "kernels/formulas/images.hpp"
#include "kernels/formulas/layers.hpp"
#include "kernels/formulas/updates.hpp"
