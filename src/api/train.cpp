#include <utility>

#include "api/inputs.hpp"
#include "train/run.hpp"

namespace snugnet {

TrainResult train(const TrainRequest& request, const Options& options) {
  RunSettings settings = run_settings(options);
  if (request.on_note) settings.note = request.on_note;
  return run_training(request, std::move(settings));
}

}  // namespace snugnet
