#pragma once

#include "formats/cfg_section.hpp"
#include "graph/recipe.hpp"

namespace snugnet::cfg {

Shape read_input_shape(Section& net);

/// The part of the recipe that stands in [net].
Recipe read_recipe(Section& net, const Warn& warn);

/// The part that stands in a [yolo] section. It replaces all that an earlier head gave.
void read_head_recipe(Section& head, Recipe& recipe);

}  // namespace snugnet::cfg
