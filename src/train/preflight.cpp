#include "train/preflight.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/host_memory.hpp"
#include "base/text.hpp"
#include "data/image_marks.hpp"
#include "formats/weights_file.hpp"
#include "job/host_plan.hpp"
#include "tasks/data_lists.hpp"
#include "tasks/task.hpp"
#include "train/built_in_settings.hpp"
#include "train/cautions.hpp"
#include "train/data_settings.hpp"
#include "train/model_choice.hpp"
#include "train/ranks.hpp"
#include "train/run_pictures.hpp"
#include "train/trained_model.hpp"
#include "train/weights_files.hpp"

namespace snugnet {
namespace {

void check_length(const ModelSource& source, const Model& model) {
  const Schedule& schedule = model.recipe.schedule;
  if (schedule.iterations > 0 || schedule.epochs > 0) return;
  if (source.is_built_in())
    throw InputError({source.name}, "the run has no length", "Set max_batches or epochs to 1 or more.");
  throw InputError({source.name}, "[net] does not say how long to train",
                   tasks::task_of(model.network).traits.length_advice);
}

std::string course_of(const Schedule& schedule) {
  std::vector<std::string> parts;
  if (schedule.burn_in > 0) parts.push_back(fmt::format("warms up until iteration {}", schedule.burn_in));
  std::vector<int64_t> steps;
  for (const Schedule::Drop& drop : schedule.drops) steps.push_back(drop.iteration);
  if (!steps.empty()) parts.push_back(fmt::format("steps at {}", fmt::join(steps, ", ")));
  return parts.empty() ? "" : fmt::format("; the learning rate {}", fmt::join(parts, ", and "));
}

}  // namespace

Preflight::Preflight(const TrainRequest& request, const RunSettings& settings, Purpose purpose,
                     std::optional<DeviceContext> context)
    : request_(request), settings_(settings), purpose_(purpose), audit_(settings.warn) {
  audit_.note = settings.note;
  audit_.on_progress = request.on_check;
  audit_.skips_bad_images = request.skip_bad_images;
  // One list often serves for training and validation, so each thing is said once.
  audit_.warn = [this, said = std::set<std::string>()](const std::string& warning) mutable {
    if (said.insert(warning).second) settings_.warn(warning);
  };
  audit_.on_fault = [this](const Fault& fault) {
    if (std::ranges::count(faults, fault.message, &Fault::message) == 0) faults.push_back(fault);
  };

  read_model();
  read_data();
  if (request.skip_bad_images) decode_images();  // early, as the length of an epoch depends on it
  follow_data();
  follow_built_in(context ? context->ranks : std::max(static_cast<int>(settings.gpus.size()), 1));
  count_iterations();
  plan_memory(std::move(context));
  if (purpose == Purpose::following) return;
  find_start();
  if (!request.skip_bad_images) decode_images();
  check_pictures();
  give_cautions();
}

int64_t Preflight::iterations_ahead() const {
  return model ? model->recipe.schedule.iterations - start.iterations_done : 0;
}

double Preflight::epochs_ahead() const {
  if (!model || training_size() == 0) return 0;
  return static_cast<double>(iterations_ahead() * model->recipe.batch()) / static_cast<double>(training_size());
}

Bytes Preflight::largest_image_bytes() const {
  const int64_t channels = model->network.input.channels;
  return std::max(training_images.largest_bytes(channels), validation_images.largest_bytes(channels));
}

void Preflight::read_model() {
  audit_.attempt("model", [&] {
    source = choose_model(request_, settings_.overrides);
    parse(settings_.warn);
    check_length(source, *model);
    if (settings_.auto_anchors && source.is_built_in())
      throw InputError("--set anchors=auto: the built-in models have no anchors", "Leave it out.");
  });
  end_stage();
}

void Preflight::parse(const Warn& warn) {
  Model parsed = parse_model(source, warn);
  tasks::require_head(parsed.network, source.name);
  model = std::make_unique<Model>(std::move(parsed));
  int64_t& period = model->recipe.schedule.validation_epochs;
  period = std::min<int64_t>(request_.validation_epochs.value_or(period), INT32_MAX);
}

std::optional<Path> Preflight::resumed_weights(const Path& checkpoints_folder) const {
  const Path last = RunFolder(checkpoints_folder, source.name, std::nullopt).weights("last");
  return request_.resume && exists(last) ? std::optional(last) : std::nullopt;
}

std::optional<RunRecord> Preflight::continued_run(const Path& checkpoints_folder) const {
  const std::optional<Path> last = resumed_weights(checkpoints_folder);
  if (!last && (!request_.weights || request_.clear || request_.fine_tune || starts_from_built_in_result()))
    return std::nullopt;
  return readable_record(last ? *last : *request_.weights);
}

void Preflight::read_data() {
  DataWanted wanted = {.training = true,
                       .validation = request_.validate,
                       .allow_missing_labels = request_.allow_missing_labels,
                       .must_validate = request_.must_validate,
                       .least_classes = model && sets_classes(source) ? model->network.classes() : 0,
                       .ignore_orientation = request_.ignore_orientation};
  if (is_layout(request_.data)) {
    const Path out = request_.out.value_or(usual_backup);
    const std::optional<RunRecord> run = continued_run(out);
    wanted.trained = run ? TrainedData{run->image_marks, run->held_out}
                         : TrainedData{.is_unrecorded = resumed_weights(out).has_value()};
  }
  audit_.attempt("data", [&] {
    data = model ? tasks::task_of(model->network).read_data(request_.data, *model, wanted, audit_)
                 : tasks::read_data_without_model(request_.data, wanted, audit_);
  });
  if (data && request_.ignore_orientation) data->ignore_orientation();
  end_stage();
}

void Preflight::follow_data() {
  if (!model || training_size() == 0) return;
  audit_.attempt("class counts", [&] {
    if (follow_classes(source, *model, *data, sets_classes(source), settings_.note)) parse([](const std::string&) {});
  });
  audit_.attempt("model", [&] {
    const bool has_more_room = make_room_for_targets(source, *model, *data, settings_.note);
    if (settings_.auto_anchors)
      choose_anchors(source, *model, *data, continued_run(checkpoint_folder()), settings_.note);
    if (has_more_room || settings_.auto_anchors) parse([](const std::string&) {});
  });
  end_stage();
}

void Preflight::follow_built_in(int ranks) {
  if (!model || training_size() == 0 || !source.is_built_in()) return;
  const Warn quiet = [](const std::string&) {};
  audit_.attempt("model", [&] {
    const bool resumes = resumed_weights(checkpoint_folder()).has_value();
    const std::optional<RunRecord> earlier = continued_run(checkpoint_folder());
    const bool is_of_model =
        earlier && earlier->model.is_built_in() && earlier->model.name == Path(source.name).filename();
    if (is_of_model && is_of_data(*earlier)) {
      keep_recipe(source, earlier->model);
      parse(quiet);
    }
    suit_data(source, *model, *data, settings_.auto_subdivisions ? 1 : ranks);
    parse(quiet);
    const std::optional<Pretraining> wanted = model->recipe.pretraining;
    if (!wanted || resumes || request_.weights) return;
    pretrained_ = request_.pretrained ? hub::read_pretrained(*request_.pretrained)
                                      : hub::fetch_pretrained(wanted->repository, settings_.note, request_.on_check);
    suit_pretrained(source, *model, *pretrained_);
    parse(quiet);
  });
  end_stage();
}

bool Preflight::is_of_data(const RunRecord& run) const { return is_marked_set(*data->training(), run.image_marks); }

bool Preflight::starts_from_built_in_result() const {
  return source.is_built_in() && request_.weights && !RunFolder::is_named_to_go_on(*request_.weights);
}

TrainRequest Preflight::request_for_start() const {
  TrainRequest request = request_;
  if (request.fine_tune || !request.weights || !(data->file().decides_classes || source.is_built_in())) return request;
  const std::optional<Network> theirs = variant_for(*request.weights, model->network);
  const std::optional<RunRecord> run = source.is_built_in() ? readable_record(*request.weights) : std::nullopt;
  request.fine_tune = theirs && (theirs->classes() != model->network.classes() || (run && !is_of_data(*run)) ||
                                 starts_from_built_in_result());
  if (request.fine_tune && !resumed_weights(checkpoint_folder())) {
    settings_.note(fmt::format("fine-tuning {}, which was trained for {}", request.weights->string(),
                               counted(theirs->classes(), "class", "classes")));
  }
  return request;
}

void Preflight::count_iterations() {
  if (!model || model->recipe.schedule.iterations > 0) return;
  Recipe& recipe = model->recipe;
  const int64_t iterations = divide_up(recipe.schedule.epochs * training_size(), recipe.batch());
  if (find_override(source, "epochs") != nullptr && iterations <= INT32_MAX) {
    // Only now can the file's schedule be scaled to the run.
    ModelSource counted = source;
    counted.overrides.push_back({"max_batches", std::to_string(iterations)});
    Model scaled = parse_model(counted, [](const std::string&) {});
    scaled.recipe.schedule.validation_epochs = recipe.schedule.validation_epochs;
    *model = std::move(scaled);  // batch norm's momentum, the EMA and the mosaic may follow the length too
  }
  recipe.schedule.iterations = iterations;
}

void Preflight::plan_memory(std::optional<DeviceContext> context) {
  if (!model) return;
  const auto plan = [&] {
    if (!context) context.emplace(open_device(settings_));
    Job::Agreement agree;
    if (Team* team = context->team) agree = [team](int64_t own) { return agree_on_subdivisions(*team, own); };
    job = std::make_unique<Job>(Job::for_training(*model, std::move(*context), agree));
    *model = job->model();
    if (purpose_ != Purpose::following) job->require_fit();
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

void Preflight::find_start() {
  // A model that is too large even to hold has failed the check of memory.
  if (!model || (purpose_ == Purpose::checking && 2 * weights_bytes(model->network) > available_host_memory())) return;
  const Recipe& recipe = model->recipe;
  if (!data || recipe.schedule.iterations == 0) {
    if (!request_.weights) return;
    Weights weights = initial_weights(model->network, 0);
    audit_.attempt("weights", [&] {
      read_starting_weights(*request_.weights, source, model->network, request_.fine_tune, weights);
    });
    return;
  }
  DataFile file = data->file();
  if (request_.save_every) file.save_every = request_.save_every;
  folder = std::make_unique<RunFolder>(checkpoint_folder(), source.name, file.names_file);
  checkpoints = std::make_unique<Checkpoints>(file, recipe, training_size(), data->validation() != nullptr);
  const bool has_folder = audit_.attempt("checkpoints", [&] {
    folder->check_writable();
    if (purpose_ == Purpose::training) folder->claim(settings_.warn);
  });
  end_stage();
  audit_.attempt("weights", [&] {
    start = find_starting_point({request_for_start(), settings_, source, *model, *data, *folder, pretrained_});
  });
  if (has_folder) {
    audit_.attempt("checkpoints", [&] {
      checkpoints->check_room(*folder, weights_bytes(model->network), start.iterations_done, start.in_place());
    });
  }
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

void Preflight::check_pictures() {
  if (data) audit_.attempt("outputs", [&] { check_pictures_spare_inputs(request_, *data); });
  end_stage();
}

void Preflight::give_cautions() const {
  if (data) warn_of_data(*data, model.get(), faults.empty(), settings_.warn);
  if (iterations_ahead() <= 0 || training_size() == 0) return;
  warn_of_recipe(source, *model, settings_.warn);
  if (source.is_built_in()) settings_.note(describe_recipe(source, *model));
  settings_.note(fmt::format("{} ahead, which is {:.{}f} epochs of the {}{}",
                             counted(iterations_ahead(), "iteration is", "iterations are"), epochs_ahead(),
                             epochs_ahead() < 1 ? 2 : 1, counted(training_size(), "training image", "training images"),
                             course_of(model->recipe.schedule)));
}

void Preflight::end_stage() const {
  if (purpose_ == Purpose::checking || faults.empty()) return;
  std::string messages;
  for (const Fault& fault : faults) messages += (messages.empty() ? "" : "\n") + fault.message;
  throw InputError(messages);
}

Path Preflight::checkpoint_folder() const { return request_.out.value_or(data->file().backup); }

}  // namespace snugnet
