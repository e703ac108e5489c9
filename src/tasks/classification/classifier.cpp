#include "tasks/classification/classifier.hpp"

#include <cmath>
#include <map>

#include "data/lent_images.hpp"
#include "image/fit_image.hpp"
#include "tasks/class_counts.hpp"
#include "tasks/classification/class_errors.hpp"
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
    Image storage;
    const ImageView image = LentImages::view(images, index, inference.shape().channels, storage);
    fill_with_image(image, inference.shape().size(), model.recipe.framing.margin, pixels, model.recipe.aligns_corners);
    return image.shape.size();
  };
  const auto read = [&](Size image, std::span<const float> outputs) {
    return Findings<Guess>{image, best_guesses(outputs, top)};
  };
  inference.run(images.size(), load, read, found);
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
  std::vector<ClassCounts> classes(file.names.size());
  ClassErrors errors;
  int64_t first = 0;
  int64_t among = 0;
  classify(inference, model, set.images(), top, [&](int64_t index, const Findings<Guess>& found) {
    const int32_t truth = set.class_of(index);
    const Guess& guess = found.items.front();
    ++classes[truth].truths;
    ++(guess.class_id == truth ? classes[truth].true_positives : classes[guess.class_id].false_positives);
    first += guess.class_id == truth ? 1 : 0;
    among += std::ranges::count(found.items, truth, &Guess::class_id);
    if (scoring.analyses) errors.add_image(index, truth, guess);
  });

  ClassifierResult scores = {share_of(first, set), top, share_of(among, set)};
  if (scoring.votes && model.recipe.framing.voting_epochs > 0) scores.top1_voted = score_by_vote(inference, model, set);
  EvalResult result = {.images = set.images().size(), .classifier = scores};
  for (size_t index = 0; index < classes.size(); ++index)
    result.classes.push_back(classes[index].as_result(file.names[index]));
  if (scoring.analyses) result.analysis = errors.analysis(set.images(), file.names);
  return result;
}

}  // namespace snugnet
