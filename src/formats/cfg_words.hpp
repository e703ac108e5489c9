#pragma once

#include "formats/cfg_section.hpp"
#include "graph/recipe.hpp"

// What the reader and the writer must spell alike.
namespace snugnet::cfg {

inline constexpr Word<Activation> activations[] = {{"leaky", Activation::leaky},       {"mish", Activation::mish},
                                                   {"swish", Activation::swish},       {"relu", Activation::relu},
                                                   {"logistic", Activation::logistic}, {"linear", Activation::linear}};

inline constexpr Word<BoxLoss> box_losses[] = {{"mse", BoxLoss::mse},
                                               {"iou", BoxLoss::iou},
                                               {"giou", BoxLoss::giou},
                                               {"diou", BoxLoss::diou},
                                               {"ciou", BoxLoss::ciou}};

inline constexpr Word<Policy> policies[] = {{"constant", Policy::constant}, {"steps", Policy::steps},
                                            {"step", Policy::step},         {"exp", Policy::exponential},
                                            {"poly", Policy::polynomial},   {"sigmoid", Policy::sigmoid},
                                            {"random", Policy::random},     {"sgdr", Policy::warm_restarts}};

/// The range of sizes that `random=1` stands for.
inline constexpr float usual_scale_range = 1.4F;

}  // namespace snugnet::cfg
