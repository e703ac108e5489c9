#include <utility>

#include "api/inputs.hpp"
#include "train/model_choice.hpp"
#include "train/run.hpp"

namespace snugnet {

TrainResult train(const TrainRequest& request, const Options& options) {
  RunSettings settings = run_settings(options);
  if (request.on_note) settings.note = request.on_note;
  return run_training(with_weights_in_place(request), std::move(settings));
}

}  // namespace snugnet
