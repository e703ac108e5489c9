#include "train/starting_point.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "base/text.hpp"
#include "formats/darknet/weights.hpp"
#include "formats/model_changes.hpp"
#include "formats/safetensors/weights.hpp"
#include "graph/starting_weights.hpp"
#include "train/run_identity.hpp"
#include "train/saved_states.hpp"
#include "train/trained_model.hpp"
#include "train/weights_files.hpp"

namespace snugnet {
namespace {

/// Takes a run up from a file of weights.
class Restart {
 public:
  Restart(const RunInputs& run, Path file, bool resumes)
      : run_(run), recipe_(run.model.recipe), file_(std::move(file)), resumes_(resumes) {}

  void apply(StartingPoint& start) {
    const auto& [request, settings, source, model, data, folder, pretrained] = run_;
    // A safetensors file is no checkpoint: it holds the model alone.
    const bool afresh = (request.clear || request.fine_tune || is_safetensors(file_)) && !resumes_;
    check_is_there();
    if (!afresh) read_record();
    if (!resumes_ && exists(file_)) check_scaling_is_meant(afresh ? stored_record(file_, settings.warn) : record_);
    resumes_ ? check_is_same_run() : check_size_is_meant();
    const int loaded = resumes_ ? read_darknet_weights(file_, model.network, start.weights)
                                : read_starting_weights(file_, source, model.network, request.fine_tune, start.weights);
    if (afresh) start.weights.images_seen = 0;
    start.iterations_done = iterations_done(start.weights);
    if (start.iterations_done > 0) take_state(start);

    const std::optional<std::string> tag = folder.tag_of(file_);
    start.continues = start.iterations_done > 0 && tag && differences_.kind.empty() && !counts_anew();
    start.has_record = record_.has_value();
    // A finished model is never replaced by one with other settings.
    const bool same_settings = differences_.settings.empty() || (resumes_ && !exists(folder.weights("final")));
    if (start.continues && differences_.shape.empty() && same_settings && is_newest(*tag, start))
      start.displaces = false;
    report(start, loaded);
  }

 private:
  std::string_view length_keys() const { return recipe_.schedule.epochs > 0 ? "epochs or max_batches" : "max_batches"; }

  void check_is_there() const {
    const std::optional<Path> moved = exists(file_) ? std::nullopt : run_.folder.find_moved(file_);
    if (!moved) return;
    throw InputError({file_.string()}, "these weights moved aside with the rest of their run",
                     fmt::format("They are now {}.", moved->string()));
  }

  void read_record() {
    if (!exists(file_)) return;
    const std::vector<Path> states = states_of(file_);
    const Path own = state_beside(file_);
    if (!states.empty()) state_file_ = states.back();
    // Throws if it is damaged, as another file's state would be a poor stand-in.
    if (exists(own) && state_file_ != own) read_run_record(own);
    replaced_ = exists(own) && std::ranges::count(states, own) == 0;
    if (replaced_ && !state_file_)
      run_.settings.warn(
          located({own.string()}, "this state was saved with other weights, so the optimiser starts afresh"));
    if (state_file_) record_ = read_run_record(*state_file_);
    if (record_) differences_ = {*record_, run_.source, run_.model, run_.data};
  }

  InputError not_this_run(std::string_view difference, std::string_view mend = "") const {
    return {{file_.string()},
            fmt::format("--resume cannot go on from this run{}: {}", record_ ? " of " + record_->model.name : "",
                        difference),
            fmt::format("{}Leave out --resume for a new run, and the earlier one's files move aside; with this file as "
                        "WEIGHTS it starts from them.",
                        mend)};
  }

  void check_is_same_run() const {
    if (!record_) return;
    if (!differences_.kind.empty()) throw not_this_run(differences_.kind);
    if (!differences_.shape.empty())
      throw not_this_run("this one has " + differences_.shape,
                         fmt::format("Add {} to go on with it. ", differences_.undo));
    // Two model files share a NAME by accident. And a run that is complete would train nothing with the new settings.
    const bool other_file = record_->model.name != Path(run_.source.name).filename();
    if (!differences_.settings.empty() && (other_file || record_->iteration == recipe_.schedule.iterations))
      throw not_this_run("this one has " + differences_.settings);
  }

  void check_size_is_meant() const {
    if (!record_) return;
    for (const auto& [key, value] : overrides_to_keep(record_->model, run_.source)) {
      if (std::ranges::count(differences_.shape_keys, lower_case(trim(key))) == 0) continue;
      throw InputError(
          {file_.string()},
          fmt::format("these weights were trained with --set {}={}, which this command lacks", key, value),
          fmt::format("Add {} to go on as they were trained, or set {} to another value.", differences_.undo, key));
    }
  }

  /// Weights suit only the input that they were trained on, in a new run too.
  void check_scaling_is_meant(const std::optional<RunRecord>& record) const {
    if (!record) return;
    std::string lacking;
    for (const auto& [key, value] : overrides_to_keep(record->model, run_.source)) {
      if (is_among(lower_case(trim(key)), "mean std standardize"))
        lacking += " --set " + shell_word(fmt::format("{}={}", key, value));
    }
    if (lacking.empty()) return;
    throw InputError({file_.string()},
                     fmt::format("these weights were trained with{}, which this command lacks", lacking),
                     "Add that to scale the input as it was, or set other values.");
  }

  /// A length in epochs is other iterations under another batch.
  bool counts_anew() const { return record_ && record_->batch != recipe_.batch() && recipe_.schedule.epochs > 0; }

  /// A resumed run may be complete, as it may have been killed just before it could say so.
  int64_t iterations_done(const Weights& weights) const {
    const uint64_t done = record_ && !counts_anew() ? record_->iteration : weights.images_seen / recipe_.batch();
    const auto end = static_cast<uint64_t>(recipe_.schedule.iterations);
    if (done < end || (resumes_ && done == end)) return static_cast<int64_t>(done);
    throw InputError(
        {file_.string()}, fmt::format("these weights have had {} iterations, and the run ends at {}", done, end),
        resumes_
            ? fmt::format("Raise {} to go on.", length_keys())
            : fmt::format("Add --clear to start the schedule afresh from them, or raise {} to go on.", length_keys()));
  }

  void take_state(StartingPoint& start) const {
    const RunSettings& settings = run_.settings;
    const Method method = recipe_.optimiser.method;
    TrainingState& state = start.state;
    if (state_file_ && differences_.kind.empty()) state = read_state_file(*state_file_, run_.model.network);
    if (resumes_ && !record_ && state.updates > start.iterations_done) {
      throw not_this_run(
          fmt::format("it had a smaller batch than {}", recipe_.batch()),
          fmt::format("Add --set batch={} to go on with it. ", start.weights.images_seen / state.updates));
    }
    const uint64_t seed = settings.seed.value_or(state.seed);
    if (seed != state.seed && start.iterations_done == recipe_.schedule.iterations)
      throw not_this_run(fmt::format("it is complete, and had the seed {}", state.seed));
    state.seed = seed;
    if (state.updates == 0 && method != Method::sgd) {
      settings.warn("these weights come with no state of the optimiser, so its steps are as large as in a new run");
    } else if (state.updates > 0 && state.method != method) {
      settings.warn("the checkpoint was trained with another optimiser, so this one starts afresh");
    }
    if (state.method != method || state.updates > start.iterations_done)
      state = {.method = method, .seed = seed, .average = std::move(state.average)};
  }

  /// Whether going on in place would replace nothing that came after this file.
  bool is_newest(std::string_view tag, const StartingPoint& start) const {
    if (replaced_) return false;
    if (tag == "last" && state_file_ && state_file_->stem() == file_.stem()) return true;
    return tag != "ema" && std::ranges::none_of(run_.folder.files(), [&](const Path& file) {
             const std::optional<std::string> other = run_.folder.tag_of(file);
             return other && (images_seen_by(file) > start.weights.images_seen ||
                              parse_integer(*other).value_or(0) > start.iterations_done);
           });
  }

  void report(const StartingPoint& start, int loaded) const {
    const Warn& note = run_.settings.note;
    if (start.iterations_done == recipe_.schedule.iterations)
      return note(fmt::format("the run of {} is complete; raise {} to go on", file_.string(), length_keys()));
    note(fmt::format("loaded {} of {} layers{} from {}; starting at iteration {}", loaded,
                     run_.model.network.layer_count(), start.state.updates > 0 ? " and the optimiser's state" : "",
                     file_.string(), start.iterations_done + 1));
    if (!start.continues || !record_) return;
    if (!differences_.settings.empty()) note("the run goes on with " + differences_.settings);
    if (record_->mini_batch != recipe_.mini_batch)
      note(fmt::format("the run goes on in mini-batches of {} (was {})", recipe_.mini_batch, record_->mini_batch));
  }

  const RunInputs& run_;
  const Recipe& recipe_;
  Path file_;
  bool resumes_;
  std::optional<Path> state_file_;
  std::optional<RunRecord> record_;
  RunDifferences differences_;
  bool replaced_ = false;  // by other weights, since the state beside it was saved
};

uint64_t choose_seed(const RunSettings& settings) {
  if (settings.seed) return *settings.seed;
  return settings.deterministic ? 0 : std::random_device()();
}

void load_backbone(const RunInputs& run, const hub::Pretrained& pretrained, Weights& weights) {
  const auto [repository, architecture, layers] = run.model.recipe.pretraining.value_or(Pretraining{});
  try {
    read_safetensors_weights(pretrained.weights, run.model.network, weights, layers);
  } catch (const InputError& misfit) {
    throw InputError(split_lines(misfit.what()).front(),
                     fmt::format("The backbone takes timm's weights of {}. If these are whole, name their architecture "
                                 "with --set backbone=NAME.",
                                 architecture));
  }
  run.settings.note(fmt::format("{} for {} starts from {} (licence: {})", run.source.name,
                                counted(run.model.network.classes(), "class", "classes"),
                                run.request.pretrained ? pretrained.weights.string() : repository,
                                pretrained.licence.empty() ? "none is stated" : pretrained.licence));
}

bool holds_earlier_run(const RunFolder& folder, bool resumes) {
  const std::vector<Path> files = folder.files();
  if (std::ranges::any_of(files, [](const Path& file) { return file.extension() == ".weights"; })) return true;
  if (resumes && folder.is_unsaved()) return false;  // it is this very run, killed before its first save
  std::error_code absent;
  return !files.empty() || (is_regular_file(folder.metrics(), absent) && !is_empty(folder.metrics()));
}

}  // namespace

StartingPoint find_starting_point(const RunInputs& run) {
  const auto& [request, settings, source, model, data, folder, pretrained] = run;
  const uint64_t seed = choose_seed(settings);
  const Path last = folder.weights("last");
  const bool resumes = request.resume && exists(last);
  const Backbone backbone = resumes || request.weights || pretrained ? Backbone::pretrained : Backbone::random;
  StartingPoint start = {.weights = starting_weights(model.network, seed, backbone),
                         .state = {model.recipe.optimiser.method, seed},
                         .displaces = holds_earlier_run(folder, request.resume)};
  if (resumes || request.weights) Restart(run, resumes ? last : request.weights.value_or(""), resumes).apply(start);
  if (pretrained) load_backbone(run, *pretrained, start.weights);
  if (start.displaces) {
    settings.note(fmt::format(
        "the files of an earlier run will move to {} at the first save{}", folder.next_numbered_folder().string(),
        exists(last) && !resumes ? "; if this is meant to be that run, stop now and add --resume" : ""));
  }
  return start;
}

}  // namespace snugnet
