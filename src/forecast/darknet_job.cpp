#include "forecast/darknet_job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_memory.hpp"
#include "base/text.hpp"
#include "job/plan_description.hpp"

namespace snugnet {
namespace {

constexpr cfg::Word<Fork> fork_names[] = {
    {"darknet", Fork::alexeyab}, {"darknet-pjreddie", Fork::pjreddie}, {"darknet-hank", Fork::hank}};
constexpr cfg::Word<Build> build_names[] = {{"half", Build::half}, {"cudnn", Build::cudnn}, {"plain", Build::plain}};

template <class Value, size_t count>
std::optional<Value> value_named(const cfg::Word<Value> (&words)[count], std::string_view name) {
  const auto found = std::ranges::find(words, lower_case(trim(name)), &cfg::Word<Value>::text);
  return found == std::end(words) ? std::nullopt : std::optional(found->value);
}

template <class Value, size_t count>
std::string name_in(const cfg::Word<Value> (&words)[count], Value value) {
  return std::string(std::ranges::find(words, value, &cfg::Word<Value>::value)->text);
}

Bytes tensor_bytes(const DarknetForecast& forecast) {
  return forecast.peak.by_role.at(Role::activation) + forecast.peak.by_role.at(Role::gradient);
}

}  // namespace

bool names_darknet(std::string_view framework) {
  if (value_named(fork_names, framework)) return true;
  if (framework.empty() || lower_case(trim(framework)) == "snugnet") return false;
  throw InputError(fmt::format("'{}' is not a framework", framework),
                   "Choose snugnet, darknet (AlexeyAB's), darknet-pjreddie or darknet-hank.");
}

DarknetRun darknet_run_named(std::string_view framework, std::string_view build_name, bool inference, bool map) {
  const Fork fork = value_named(fork_names, framework).value_or(Fork::alexeyab);
  const Build usual = fork == Fork::pjreddie ? Build::plain : Build::half;
  const auto build = build_name.empty() ? usual : value_named(build_names, build_name);
  if (!build) {
    throw InputError(fmt::format("'{}' is not a build of Darknet", build_name),
                     "Choose half (CUDNN=1 CUDNN_HALF=1), cudnn (CUDNN=1) or plain (neither).");
  }
  if (fork == Fork::pjreddie && build == Build::half) {
    throw InputError("pjreddie's Darknet has no CUDNN_HALF", "Use --build cudnn or plain.");
  }
  if (fork == Fork::pjreddie && map) throw InputError("pjreddie's Darknet has no -map", "Leave out --map.");
  return {fork, *build, inference, map};
}

DarknetJob::DarknetJob(const ModelSource& source, const DarknetRun& run, ChosenCard chosen, const JobSettings& settings)
    : run_(run),
      chosen_(std::move(chosen)),
      host_budget_(settings.host_memory),
      outline_(parse_darknet_outline(source.text, source.name, source.overrides, settings.warn)) {
  check_runs(outline_, run_);
  if (const auto fitting = settings.auto_subdivisions ? more_subdivisions() : std::nullopt) {
    raised_subdivisions_ = fitting->subdivisions != outline_.subdivisions;
    outline_.mini_batch = fitting->mini_batch;
    outline_.subdivisions = fitting->subdivisions;
  }
}

std::string DarknetJob::framework() const { return name_in(fork_names, run_.fork); }

DarknetForecast DarknetJob::forecast(const Setting& setting) const {
  DarknetOutline outline = outline_;
  outline.mini_batch = setting.mini_batch;
  outline.subdivisions = setting.subdivisions;
  outline.input = {outline.input.channels, setting.size.height, setting.size.width};
  return forecast_darknet(outline, run_, chosen_.card);
}

std::optional<Setting> DarknetJob::more_subdivisions() const {
  const Ladder ladder = more_subdivisions_ladder(setting());
  const auto step = highest_fitting(ladder, [this](const Setting& candidate) { return fits(candidate); });
  return step ? std::optional(ladder[*step]) : std::nullopt;
}

std::optional<std::string> DarknetJob::cost_of_random(const DarknetForecast& own) const {
  if (own.largest_size == outline_.input.size()) return std::nullopt;
  DarknetOutline fixed = outline_;
  fixed.random = fixed.net_random = 0;
  const DarknetForecast without = forecast_darknet(fixed, run_, chosen_.card);
  const double times = static_cast<double>(tensor_bytes(own)) / static_cast<double>(tensor_bytes(without));
  const bool decides = !within_budget(own.device_bytes_high) && within_budget(without.device_bytes_high);
  return fmt::format(
      "random={:g} trains at up to {}x{}, which takes {:.1f} times the memory of {}x{}. random=0 needs {}{}.",
      outline_.random != 0 ? outline_.random : outline_.net_random, own.largest_size.width, own.largest_size.height,
      times, fixed.input.width, fixed.input.height, format_bytes(without.device_bytes), decides ? ", and fits" : "");
}

std::vector<std::string> DarknetJob::causes(const DarknetForecast& own) const {
  const bool pjreddie = run_.fork == Fork::pjreddie;
  std::vector<std::string> sentences;
  if (raised_subdivisions_) {
    sentences.push_back(
        fmt::format("Darknet's figures are for subdivisions={}, the fewest that fit.", outline_.subdivisions));
  }
  if (auto cost = cost_of_random(own)) {
    sentences.push_back(std::move(*cost));
    if (pjreddie)
      sentences.emplace_back("This fork draws the largest size by chance, so a run can start well and die later.");
  }
  if (const int64_t images = images_at_once(outline_, run_); images > 1) {
    sentences.push_back(
        fmt::format("Darknet holds every layer's tensors for batch/subdivisions = {} images, at {} each.", images,
                    format_bytes(tensor_bytes(own) / images)));
  }
  const auto largest = std::ranges::max_element(own.peak.by_layer);
  if (2 * *largest > own.device_bytes) {
    const OutlineLayer& layer = outline_.layers[largest - own.peak.by_layer.begin()];
    sentences.push_back(fmt::format("The [{}] at {} alone takes {}.", name_of(layer.kind), layer.origin.text(),
                                    format_bytes(*largest)));
  }
  const Bytes workspace = own.peak.by_role.at(Role::workspace);
  if (20 * (own.workspace_bytes_high - workspace) > own.device_bytes) {
    sentences.push_back(fmt::format("cuDNN chooses its workspace on the card: likely {}, but it may take {}.",
                                    format_bytes(workspace), format_bytes(own.workspace_bytes_high)));
  }
  return sentences;
}

std::vector<std::string> DarknetJob::caveats(const Setting& setting, const DarknetForecast& own) const {
  const bool pjreddie = run_.fork == Fork::pjreddie;
  std::vector<std::string> sentences;
  if (!run_.inference && !pjreddie && setting.batch() == 1 && outline_.is_detector()) {
    sentences.emplace_back(
        "Darknet refuses to train with batch=1, which is for testing. Try --set batch=64 --set subdivisions=16.");
  }
  if (run_.inference && pjreddie && setting.mini_batch > 1) {
    sentences.emplace_back("This fork takes all the memory of training for inference too, so test with batch=1.");
  }
  if (outline_.optimized_memory > 0 && !pjreddie && !drawn_sizes(outline_, run_).empty()) {
    sentences.emplace_back("optimized_memory does not work with random: a resize frees buffers that layers share.");
  }
  if (overfills_shared_memory(own)) {
    sentences.push_back(fmt::format("Darknet also needs about {} on the host, which on this GPU is the same memory.",
                                    format_bytes(own.host_bytes)));
  }
  if (const Bytes most = host_budget_.value_or(total_host_memory()); own.host_bytes > most) {
    sentences.push_back(fmt::format("Darknet needs about {} on the host, but {} {}.", format_bytes(own.host_bytes),
                                    host_budget_ ? "--host-memory is" : "this computer has", format_bytes(most)));
  }
  return sentences;
}

std::string DarknetJob::objection(const Setting& setting) const {
  const DarknetForecast own = forecast(setting);
  if (within_budget(own.device_bytes_high))
    return fmt::format("needs about {} on the host", format_bytes(own.host_bytes));
  const Size drawn = own.largest_size;
  return fmt::format("needs up to {}{}", format_bytes(own.device_bytes_high),
                     drawn == setting.size ? "" : fmt::format(", since random draws {}x{}", drawn.width, drawn.height));
}

std::string DarknetJob::verdict(const DarknetForecast& own) const {
  if (!within_budget(own.device_bytes) || !within_host_budget(own)) return "does not fit";
  if (!chosen_.budget) return "unknown";
  return is_sure(own) ? "fits" : "may not fit";
}

std::vector<std::string> DarknetJob::remedies() const {
  if (run_.inference) return {"A smaller width and height would need less."};
  std::vector<std::string> sentences = {"A second card would not help Darknet: each holds a whole mini-batch."};
  if (const auto fitting = more_subdivisions()) {
    sentences.push_back(fmt::format("subdivisions={} fits, but batch norm then sees mini-batches of {} rather than {}.",
                                    fitting->subdivisions, fitting->mini_batch, outline_.mini_batch));
  } else {
    sentences.push_back(fmt::format(
        "No subdivisions are sure to be enough. For a setting that is, run fit in place of plan, with --framework {}.",
        framework()));
  }
  return sentences;
}

DarknetResult DarknetJob::describe() const {
  const DarknetForecast own = forecast(setting());
  DarknetResult result = {.framework = framework(),
                          .build = name_in(build_names, run_.build),
                          .inference = run_.inference,
                          .device_name = chosen_.card.name,
                          .device_assumed = chosen_.assumed,
                          .layers = std::ssize(outline_.layers),
                          .parameters = own.parameters,
                          .batch = run_.inference ? images_at_once(outline_, run_) : outline_.batch(),
                          .subdivisions = run_.inference ? 1 : outline_.subdivisions,
                          .width = own.largest_size.width,
                          .height = own.largest_size.height,
                          .budget_bytes = chosen_.budget,
                          .fits = is_sure(own),
                          .verdict = verdict(own),
                          .reasons = caveats(setting(), own),
                          .device_bytes = own.device_bytes,
                          .device_bytes_high = own.device_bytes_high,
                          .allocated_bytes = own.peak.allocated_bytes,
                          .host_bytes = own.host_bytes,
                          .parts = parts_by_role(own.peak.by_role)};
  result.parts.push_back({"gaps", own.peak.held_bytes - own.peak.allocated_bytes});
  result.parts.push_back({"context", own.context_bytes});
  std::ranges::move(causes(own), std::back_inserter(result.reasons));
  if (!within_budget(own.device_bytes_high)) std::ranges::move(remedies(), std::back_inserter(result.reasons));
  return result;
}

}  // namespace snugnet
