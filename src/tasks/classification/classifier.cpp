#include "tasks/classification/classifier.hpp"

#include <cmath>
#include <map>

#include "image/fit_image.hpp"
#include "tasks/classification/class_samples.hpp"

namespace snugnet {
namespace {

std::vector<Guess> best_guesses(std::span<const float> probabilities, int64_t top) {
  std::vector<Guess> guesses;
  for (const float probability : probabilities) {
    guesses.push_back({static_cast<int32_t>(guesses.size()), std::isnan(probability) ? 0 : probability});
  }
  top = std::min(top, std::ssize(guesses));
  std::ranges::partial_sort(guesses, guesses.begin() + top, {},
                            [](const Guess& guess) { return std::pair(-guess.probability, guess.class_id); });
  guesses.resize(top);
  return guesses;
}

double share_of(int64_t count, const ClassSet& set) {
  return static_cast<double>(count) / static_cast<double>(set.images().size());
}

}  // namespace

void classify(Inference& inference, const Model& model, const ImageSet& images, int64_t top,
              const TakeFindings<Guess>& found) {
  const auto load = [&](int64_t index, std::span<uint8_t> pixels) {
    const Image image = images.read(index, inference.shape().channels);
    fill_with_image(image, inference.shape().size(), model.recipe.framing.margin, pixels);
    return image.shape.size();
  };
  const auto read = [&](Size image, std::span<const float> outputs) {
    return Findings<Guess>{image, best_guesses(outputs, top)};
  };
  inference.run(images.size(), load, read, found);
}

std::pair<double, double> score_guesses(Inference& inference, const Model& model, const ClassSet& set, int64_t top) {
  int64_t first = 0;
  int64_t among = 0;
  classify(inference, model, set.images(), top, [&](int64_t index, const Findings<Guess>& found) {
    const int32_t true_class = set.class_of(index);
    first += found.items.front().class_id == true_class ? 1 : 0;
    among += std::ranges::count(found.items, true_class, &Guess::class_id);
  });
  return {share_of(first, set), share_of(among, set)};
}

std::optional<double> score_by_vote(Inference& inference, const Model& model, const ClassSet& set) {
  const std::vector<Glance> glances = voting_glances(model.recipe);
  const int64_t count = std::ssize(glances);
  if (count == 1) return std::nullopt;
  const Shape& shape = inference.shape();
  const auto load = [&](int64_t index, std::span<uint8_t> pixels) {
    const Image image = set.images().read(index / count, shape.channels);
    warp(image, glances[index % count].at(image.shape.size(), shape.size(), model.recipe.framing.margin), {}, {},
         pixels);
    return index;
  };
  const auto read = [](int64_t, std::span<const float> outputs) { return best_guesses(outputs, 1).front().class_id; };

  std::map<int32_t, int> votes;
  int64_t won = 0;
  inference.run(count * set.images().size(), load, read, [&](int64_t index, int32_t class_id) {
    ++votes[class_id];
    if ((index + 1) % count != 0) return;
    const auto winner = std::ranges::max_element(votes, {}, [](const auto& tally) { return tally.second; });
    won += winner->first == set.class_of(index / count) ? 1 : 0;
    votes.clear();
  });
  return share_of(won, set);
}

EvalResult score_classifier(Inference& inference, const Model& model, const ClassSet& set, const DataFile& file,
                            const Scoring& scoring) {
  const int64_t top = std::min(file.top.value_or(5), std::ssize(file.names));
  const auto [top1, top_k] = score_guesses(inference, model, set, top);
  ClassifierResult scores = {top1, top, top_k};
  if (scoring.votes && model.recipe.framing.voting_epochs > 0) scores.top1_voted = score_by_vote(inference, model, set);
  return {.images = set.images().size(), .classifier = scores};
}

}  // namespace snugnet
