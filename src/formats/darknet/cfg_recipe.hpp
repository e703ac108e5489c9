#pragma once

#include "formats/darknet/cfg_section.hpp"
#include "graph/recipe.hpp"

namespace snugnet::cfg {

inline constexpr Range image_side = {1, 65536};
inline constexpr Range box_count = {1, most_boxes_in_sample};
inline constexpr Range epoch_count = {0, 1e6};
inline constexpr float usual_bn_momentum = 0.01F;

/// Refuses a count that images cannot be read in.
int64_t read_channels(Section& net);
Shape read_input_size(Section& net);

/// The same, if images can be read in that many channels.
Shape read_input_shape(Section& net);

InputScaling read_scaling(Section& net, int64_t channels);

struct Batch {
  int64_t mini_batch = 1;
  int64_t subdivisions = 1;
};

Batch read_batch(Section& net, const Warn& warn, std::string_view key = "batch");

/// A head's `random` as it is written, and the MultiScale::range that it stands for.
float read_random(Section& head);
float scale_range_of(float random);

/// Each size that `random` can draw is planned or replayed. Throws InputError if they are too many.
void check_size_count(const Section& net, Size input, const MultiScale& scale);

/// The part of the recipe that stands in [net].
Recipe read_recipe(Section& net, const Warn& warn);

/// The part that only a classifier's [net] has.
void read_classifier_recipe(Section& net, const Shape& input, Recipe& recipe);

/// The part that only a pose model has.
void read_pose_recipe(Section& net, Section& head, Recipe& recipe);

/// The part that stands in a detector's head. It replaces all that an earlier head gave.
void read_head_recipe(Section& head, Recipe& recipe);

}  // namespace snugnet::cfg
