#pragma once

// Pieces that the text and the page have in common.

#include <string>
#include <vector>

#include "api/check_results.hpp"
#include "api/plan_results.hpp"

namespace snugnet::words {

std::string percent(double fraction);

/// "mAP@0.5".
std::string map_name(float iou_threshold);

/// The noun, with an s unless there is one.
std::string noun_for(int64_t count, std::string_view noun);

std::string status(Diagnosis::Status status);

/// "162 layers, 64,363,101 parameters, 896x896, batch 64 in mini-batches of 8"
template <class Result>
std::string job(const Result& result);
std::string job(const Comparison& both);

/// "AlexeyAB, CUDNN_HALF"
std::string build(const DarknetResult& darknet);

/// The card and its memory, or that there is none.
std::string card(const DarknetResult& darknet);

/// "fits at full speed", "does not fit" and the like. Empty where no card is known.
std::string verdict(const DarknetResult& darknet);
std::string verdict(const PlanResult& plan, const Comparison& both);

/// What there is to say of Snugnet, beside Darknet's reasons.
std::vector<std::string> snugnet_sentences(const Comparison& both);

/// What they would and would not buy in training.
std::string more_cards(const PlanResult& plan);

/// " at full speed. It would still train in 1,122 MiB." and the like, to follow "It fits in 8,192 MiB".
std::string price_of_budget(const PlanResult& plan, std::string_view between_sentences);

/// "1,234 images/s"; "2 min 05 s".
std::string speed(double images_per_second);
std::string duration(double seconds);

}  // namespace snugnet::words
