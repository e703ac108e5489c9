#pragma once

#include "graph/recipe.hpp"
#include "tasks/classification/class_set.hpp"
#include "tasks/data_sets.hpp"

namespace snugnet {

struct Guess {
  int32_t class_id = 0;
  float probability = 0;
};

/// Calls `found` for each image in order, with its `top` likeliest classes. Of equals, the lower class comes first.
void classify(Inference& inference, const Model& model, const ImageSet& images, int64_t top,
              const TakeFindings<Guess>& found);

/// The share whose class wins a vote among the recipe's glances. Nothing if it has only one.
std::optional<double> score_by_vote(Inference& inference, const Model& model, const ClassSet& set);

EvalResult score_classifier(Inference& inference, const Model& model, const ClassSet& set, const DataFile& file,
                            const Scoring& scoring);

}  // namespace snugnet
