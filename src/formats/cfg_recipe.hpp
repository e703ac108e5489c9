#pragma once

#include "formats/cfg_section.hpp"
#include "graph/recipe.hpp"

namespace snugnet::cfg {

Shape read_input_size(Section& net);

/// The same, if images can be read in that many channels.
Shape read_input_shape(Section& net);

struct Batch {
  int64_t mini_batch = 1;
  int64_t subdivisions = 1;
};

Batch read_batch(Section& net, const Warn& warn);

/// A head's `random` as it is written, and the MultiScale::range that it stands for.
float read_random(Section& head);
float scale_range_of(float random);

/// The part of the recipe that stands in [net].
Recipe read_recipe(Section& net, const Warn& warn);

/// The part that stands in a [yolo] section. It replaces all that an earlier head gave.
void read_head_recipe(Section& head, Recipe& recipe);

}  // namespace snugnet::cfg
