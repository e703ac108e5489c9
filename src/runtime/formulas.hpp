#pragma once

// Formula<Kind, Element> is a kernel of step/formula_kernels.hpp with its addresses: plain data that runs on the host
// and on a device. Element stands for the step's precision. A Loss's formula returns its slot's loss.

#include "runtime/formulas/heads.hpp"
#include "runtime/formulas/images.hpp"
#include "runtime/formulas/layers.hpp"
#include "runtime/formulas/updates.hpp"
