#pragma once

#include "formats/darknet/cfg_section.hpp"
#include "graph/recipe.hpp"

// What the reader and the writer must spell alike.
namespace snugnet::cfg {

inline constexpr Word<Activation> activations[] = {{"leaky", Activation::leaky},
                                                   {"mish", Activation::mish},
                                                   {"swish", Activation::swish},
                                                   {"relu", Activation::relu},
                                                   {"logistic", Activation::logistic},
                                                   {"linear", Activation::linear},
                                                   {"relu6", Activation::relu6},
                                                   {"relie", Activation::relie},
                                                   {"ramp", Activation::ramp},
                                                   {"elu", Activation::elu},
                                                   {"selu", Activation::selu},
                                                   {"gelu", Activation::gelu},
                                                   {"tanh", Activation::tanh},
                                                   {"loggy", Activation::loggy},
                                                   {"hardtan", Activation::hardtan},
                                                   {"lhtan", Activation::lhtan},
                                                   {"plse", Activation::plse},
                                                   {"stair", Activation::stair},
                                                   {"hard_mish", Activation::hard_mish},
                                                   {"revleaky", Activation::leaky},
                                                   {"normalize_channels", Activation::positive_share},
                                                   {"normalize_channels_softmax", Activation::softmax_share},
                                                   {"normalize_channels_softmax_maxval", Activation::softmax_share}};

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
