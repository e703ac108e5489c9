#include <fmt/format.h>

#include "api/inputs.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "forecast/darknet_job.hpp"
#include "forecast/trial.hpp"
#include "formats/cuda_cnn/config.hpp"
#include "formats/darknet/cfg_editor.hpp"
#include "train/protected_files.hpp"

namespace snugnet {
namespace {

using Changes = decltype(FitResult::changes);

/// Batch norm's statistics grow noisy below this, and the stock models use at least as many.
constexpr int64_t sound_mini_batch = 4;

Ladder sizes_taken(const Trial& trial, const Setting& from) {
  Ladder ladder = size_ladder(from);
  std::erase_if(ladder, [&trial](const Setting& step) { return !trial.takes(step.size); });
  if (ladder.empty()) ladder.push_back(from);
  return ladder;
}

Ladder ladder_for(const FitRequest& request, const Trial& trial) {
  const std::string vary =
      request.vary.empty() ? (request.plan.inference ? "size" : "subdivisions") : lower_case(request.vary);
  if (vary == "size") return sizes_taken(trial, trial.own());
  if (vary != "subdivisions" && vary != "mini-batch") {
    throw InputError(fmt::format("fit cannot vary '{}'", request.vary), "Choose subdivisions, size or mini-batch.");
  }
  if (request.plan.inference) throw InputError("inference takes one image at a time", "Use --vary size.");
  return vary == "subdivisions" ? subdivisions_ladder(trial.own()) : mini_batch_ladder(trial.own());
}

Changes changes_between(const Setting& from, const Setting& to) {
  Changes changes;
  const auto note = [&changes](const char* key, int64_t before, int64_t after) {
    if (before != after) changes.emplace_back(key, std::to_string(after));
  };
  note("batch", from.batch(), to.batch());
  note("subdivisions", from.subdivisions, to.subdivisions);
  note("width", from.size.width, to.size.width);
  note("height", from.size.height, to.size.height);
  return changes;
}

std::string spelt(const Changes& changes, std::string_view prefix) {
  std::string text;
  for (const auto& [key, value] : changes)
    text += fmt::format("{}{}{}={}", text.empty() ? "" : " ", prefix, key, value);
  return text;
}

std::unique_ptr<Trial> trial_of(const FitRequest& request, Options options) {
  std::erase_if(options.overrides, is_auto_subdivisions);
  if (names_darknet(request.plan.framework)) return darknet_trial(darknet_job(request.plan, options));
  Model model = planned_model(request.plan.model, options);
  return snugnet_trial(std::move(model), open_device(job_settings(options)), request.plan.inference,
                       request.max_slowdown);
}

/// The least change that fits: more subdivisions, or else a smaller size too.
std::optional<Changes> way_to_fit(Trial& trial) {
  const Setting own = trial.own();
  Ladder ladder = more_subdivisions_ladder(own);
  std::optional<size_t> step = trial.climb(ladder);
  if (!step) {
    ladder = sizes_taken(trial, {1, own.batch(), own.size});
    std::erase_if(ladder, [&](const Setting& larger) { return larger.size.width > own.size.width; });
    step = trial.climb(ladder);
  }
  return step ? std::optional(changes_between(own, ladder[*step])) : std::nullopt;
}

[[noreturn]] void throw_nothing_fits(const FitRequest& request, Options options, Trial& trial, const Setting& least) {
  const std::string cause = fmt::format(
      "no setting fits: even {} at {}x{} {}",
      least.mini_batch == 1 || request.plan.inference ? "one image" : fmt::format("{} images", least.mini_batch),
      least.size.width, least.size.height, trial.objection(least));
  std::vector<std::string> ways;
  if (const auto changes = way_to_fit(trial)) ways.push_back(spelt(*changes, "--set "));
  if (trial.draws_sizes()) {
    options.overrides.emplace_back("random", "0");
    options.warn = [](const std::string&) {};
    if (auto changes = way_to_fit(*trial_of(request, options))) {
      changes->emplace(changes->begin(), "random", "0");
      ways.push_back(spelt(*changes, "--set "));
    }
  }
  if (ways.empty()) throw DoesNotFit(cause, "No smaller size fits either. Take a smaller model.");
  throw DoesNotFit(cause, fmt::format("{} would fit.", fmt::join(ways, " would fit.\n  Or ")));
}

/// The overrides go in too, since the file would not fit without them.
void write_copy(const Path& model, const Path& copy, const Options& options, const FitResult& result,
                int64_t subdivisions_before) {
  std::vector<Override> overrides = file_overrides(options);
  for (const auto& [key, value] : result.changes) overrides.push_back({key, value});
  if (result.subdivisions != subdivisions_before) overrides.push_back({"batch", std::to_string(result.batch)});
  write_file(copy, edit_darknet_cfg(read_file(model, "model file"), model.string(), overrides));
}

}  // namespace

FitResult fit(const FitRequest& request, const Options& options) {
  if (request.max_slowdown < 1)
    throw InputError("--max-slowdown is a factor of 1 or more", "1.3 allows 30 % more time.");
  if (request.write) ProtectedFiles({request.plan.model}).check(*request.write, "--write");
  if (request.write) {
    const ModelSource source = planned_source(request.plan.model, options);
    if (source.is_built_in() || is_cuda_cnn_config(source.text)) {
      throw InputError({source.name},
                       source.is_built_in() ? "a built-in model has no file to copy"
                                            : "a CUDA-CNN config has no place for a size or for subdivisions",
                       "Leave out --write, and give `train` the result with --set.");
    }
  }
  if (!names_darknet(request.plan.framework) && !request.plan.build.empty()) {
    throw InputError("--build is Darknet's, but this is for Snugnet", "Add --framework darknet, or leave out --build.");
  }
  const auto trial = trial_of(request, options);
  const Ladder ladder = ladder_for(request, *trial);
  const auto step = trial->climb(ladder);
  if (!step) throw_nothing_fits(request, options, *trial, ladder.front());

  const Setting& found = ladder[*step];
  FitResult result = trial->describe(found);
  result.batch = found.batch();
  result.subdivisions = found.subdivisions;
  result.width = found.size.width;
  result.height = found.size.height;
  result.changes = changes_between(trial->own(), found);
  if (*step + 1 < ladder.size()) {
    const Setting& next = ladder[*step + 1];
    result.next_step = fmt::format("{} {}.", spelt(changes_between(found, next), ""), trial->objection(next));
  }
  for (const std::string& caveat : trial->caveats(found)) options.warn(caveat);
  if (!request.plan.inference && found.mini_batch < sound_mini_batch && trial->has_batch_norm()) {
    options.warn(
        fmt::format("with a mini-batch of {}, batch norm's statistics are noisy and accuracy suffers; {} or "
                    "more is safer, if need be at a smaller size",
                    found.mini_batch, sound_mini_batch));
  }
  if (request.write) write_copy(request.plan.model, *request.write, options, result, trial->own().subdivisions);
  result.written = request.write;
  return result;
}

}  // namespace snugnet
