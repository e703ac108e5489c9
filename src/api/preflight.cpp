#include "api/preflight.hpp"

#include <set>

#include "api/host_plan.hpp"
#include "api/inputs.hpp"
#include "api/weights_files.hpp"
#include "base/host_memory.hpp"

namespace snugnet {
namespace {

void check_length(const Path& file, const Model& model) {
  const Schedule& schedule = model.recipe.schedule;
  if (schedule.iterations > 0 || schedule.epochs > 0) return;
  throw InputError({file.string()}, "[net] does not say how long to train",
                   model.network.task() == Task::detection
                       ? "Set max_batches to the number of iterations: 2000 for each class is usual, and at least 6000."
                       : "Set max_batches to the number of iterations, or pass --set epochs=N.");
}

}  // namespace

Preflight::Preflight(const TrainRequest& request, const Options& options, Purpose purpose, std::optional<Venue> venue)
    : request_(request), options_(options), purpose_(purpose), audit_(options.warn) {
  audit_.on_progress = request.on_check;
  audit_.skips_bad_images = request.skip_bad_images;
  // One list often serves for training and validation, so each thing is said once.
  audit_.warn = [this, said = std::set<std::string>()](const std::string& warning) mutable {
    if (said.insert(warning).second) options_.warn(warning);
  };
  audit_.on_fault = [this](const Fault& fault) {
    if (std::ranges::count(faults, fault.message, &Fault::message) == 0) faults.push_back(fault);
  };
  read_model_and_data();
  plan_memory(std::move(venue));
  if (request.skip_bad_images) decode_images();  // early, as the length of an epoch depends on it
  count_iterations();
  if (purpose == Purpose::following) return;
  find_start();
  if (!request.skip_bad_images) decode_images();
}

void Preflight::read_model_and_data() {
  audit_.attempt("model", [&] {
    model = std::make_unique<Model>(read_model(request_.model, options_));
    int64_t& period = model->recipe.schedule.validation_epochs;
    period = std::min<int64_t>(request_.validation_epochs.value_or(period), INT32_MAX);
    check_length(request_.model, *model);
  });
  end_stage();
  const DataWanted wanted = {true, request_.validate, request_.allow_missing_labels, request_.must_validate};
  audit_.attempt("data", [&] {
    data = model ? read_data_sets(request_.data, *model, wanted, audit_)
                 : read_data_sets_without_model(request_.data, wanted, audit_);
  });
  if (data && request_.ignore_orientation) data->ignore_orientation();
  end_stage();
}

void Preflight::plan_memory(std::optional<Venue> venue) {
  if (!model) return;
  const auto plan = [&] {
    job = std::make_unique<Job>(Job::for_training(*model, options_, std::move(venue)));
    job->require_fit();
  };
  if (purpose_ != Purpose::checking) return plan();
  try {
    audit_.attempt("model", plan);
  } catch (const DoesNotFit& refusal) {
    faults.push_back({std::string(memory_fault), 1, refusal.what()});
  } catch (const Error& failure) {
    faults.push_back({"device", 1, failure.what()});
  }
}

int64_t Preflight::training_size() const { return data && data->training() != nullptr ? data->training()->size() : 0; }

void Preflight::count_iterations() {
  if (!model || model->recipe.schedule.iterations > 0) return;
  Recipe& recipe = model->recipe;
  recipe.schedule.iterations = divide_up(recipe.schedule.epochs * training_size(), recipe.batch());
}

void Preflight::find_start() {
  // A model that is too large even to hold has failed the check of memory.
  if (!model || (purpose_ == Purpose::checking && 2 * weights_bytes(model->network) > available_host_memory())) return;
  const Recipe& recipe = model->recipe;
  if (!data || recipe.schedule.iterations == 0) {
    if (!request_.weights) return;
    Weights weights = initial_weights(model->network, 0);
    audit_.attempt("weights",
                   [&] { read_starting_weights(*request_.weights, model->network, request_.fine_tune, weights); });
    return;
  }
  checkpoints = std::make_unique<Checkpoints>(checkpoint_folder(), request_.model, data->file(), recipe,
                                              training_size(), data->validation() != nullptr);
  const bool has_folder = audit_.attempt("checkpoints", [&] {
    checkpoints->check_folder();
    if (purpose_ == Purpose::training) checkpoints->claim(options_.warn);
  });
  end_stage();
  if (purpose_ == Purpose::training || request_.weights || request_.resume)
    audit_.attempt("weights", [&] { start = find_starting_point(request_, options_, *model, *checkpoints); });
  if (has_folder)
    audit_.attempt("checkpoints",
                   [&] { checkpoints->check_room(weights_bytes(model->network), start.iterations_done); });
  end_stage();
}

void Preflight::decode_images() {
  if (!data) return;
  // There, rather than in the user's cache, since on Colab only the drive outlasts the machine.
  if (std::error_code refused_later; purpose_ == Purpose::training)
    create_directories(checkpoint_folder(), refused_later);
  CheckedImages memory(purpose_ == Purpose::following ? Path() : checkpoint_folder());
  const int64_t channels = model ? model->network.input.channels : 3;
  audit_.attempt("model", [&] {
    if (ImageSet* set = data->training()) training_images = check_images(*set, channels, memory, audit_);
    if (ImageSet* set = data->validation()) validation_images = check_images(*set, channels, memory, audit_);
  });
  end_stage();
}

void Preflight::end_stage() const {
  if (purpose_ == Purpose::checking || faults.empty()) return;
  std::string messages;
  for (const Fault& fault : faults) messages += (messages.empty() ? "" : "\n") + fault.message;
  throw InputError(messages);
}

Path Preflight::checkpoint_folder() const { return request_.out.value_or(data->file().backup); }

}  // namespace snugnet
