#include "backend/cuda/convolution.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "backend/cuda/capture.hpp"
#include "cards/card_costs.hpp"
#include "cards/own_convolutions.hpp"

namespace snugnet::cuda {
namespace {

/// Good engines need about this much. Below it, a weight gradient can be forty times slower.
constexpr Bytes small_workspace = 4 * mebibyte;

/// The cache holds places in the heuristic's list, or this for the engine that was offered.
constexpr int64_t as_offered = -1;
constexpr int most_rivals = 8;

bool fallback_is_forced() {
  const char* setting = std::getenv("SNUGNET_FORCE_FALLBACK");
  return setting != nullptr && std::string_view(setting) == "1";
}

std::string key_of(const kernel::Convolve& call) {
  const auto [channels, height, width] = call.x.shape;
  const auto& [size, stride, padding, dilation] = call.window;
  return fmt::format("{}{} {}{} {}x{}x{}x{} to {} in {}, window {}x{} by {}x{} spread {}x{} padded {},{},{},{}",
                     name_of(call.x.type), call.allows_tf32 ? "" : " strict", static_cast<int>(call.direction),
                     call.accumulate ? "+" : "", call.x.images, height, width, channels, call.y.shape.channels,
                     call.groups, size.height, size.width, stride.height, stride.width, dilation.height, dilation.width,
                     padding.top, padding.left, padding.bottom, padding.right);
}

}  // namespace

Convolutions::Convolutions(const Card& card, const Chip& chip, const BackendSettings& settings)
    : cudnn_(card, settings.deterministic),
      chip_(chip),
      deterministic_(settings.deterministic),
      only_direct_(settings.force_fallback || fallback_is_forced()),
      timings_(cache_file(fmt::format("engines {} {} cudnn {}", card.name, card.multiprocessors, cudnnGetVersion()))) {}

std::vector<Convolutions::Choice> Convolutions::by_heuristics(const kernel::Convolve& call) const {
  const std::optional<Descriptor> graph = cudnn_.describe(call);
  if (!graph) return {};
  std::vector<Choice> choices;
  // Engines that compile as they start take seconds each, so they are the last resort.
  for (const bool may_compile : {false, true}) {
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (const Descriptor& suggestion : Cudnn::suggestions(*graph, mode)) {
        const auto plan = cudnn_.prepare(suggestion, call, may_compile);
        if (!plan) continue;
        if (choices.empty() || plan->workspace < choices.back().workspace) choices.push_back({*plan, plan->workspace});
        if (plan->workspace <= small_workspace) return choices;
      }
      if (!choices.empty()) return choices;
    }
  }
  return {};
}

Convolutions::Choices Convolutions::offer(const kernel::Convolve& call) const {
  std::vector<Choice> offered;
  if (!only_direct_ && !too_large_for_cudnn(call)) {
    if (const std::optional<Bytes> workspace = own_workspace(call, chip_))
      return {.offered = {{Own::tiled, *workspace}}, .settled = true};
    offered = by_heuristics(call);
  }
  if (offered.empty()) {
    return {
        .offered = {{Own::direct, direct_workspace(call, chip_.multiprocessors)}}, .settled = true, .fallback = true};
  }
  if (!deterministic_) offered.front().workspace = std::max(offered.front().workspace, small_workspace);  // for rivals
  return {std::move(offered), deterministic_};
}

std::vector<Engine> Convolutions::engines(const kernel::Convolve& call) {
  auto found = choices_.find(call.problem());
  if (found == choices_.end()) found = choices_.emplace(call.problem(), offer(call)).first;
  std::vector<Engine> engines;
  for (const Choice& choice : found->second.offered)
    engines.push_back({static_cast<int>(engines.size()), choice.workspace, found->second.fallback});
  return engines;
}

double Convolutions::time(const kernel::Convolve& call, const Choice& choice, const Frame& frame,
                          double to_beat) const {
  // In a graph, because the host takes longer to start a small convolution than the card takes to run it.
  const Program thrice = capture(frame.stream, [&] {
    for (int repeat = 0; repeat < 3; ++repeat) launch(call, choice, frame);
  });
  thrice();
  const double seconds = seconds_of(thrice, frame.stream);
  return seconds > 1.2 * to_beat ? seconds : std::min(seconds, seconds_of(thrice, frame.stream));
}

void Convolutions::tune(const kernel::Convolve& call, const Frame& frame) {
  Choices& choices = choices_.at(call.problem());
  if (std::exchange(choices.settled, true)) return;
  const std::string key = key_of(call);
  const std::optional<int64_t> known = timings_.find(key);
  if (known == as_offered) return;

  Choice& first = choices.offered.front();
  const std::optional<Descriptor> graph = cudnn_.describe(call);
  if (!graph) return;
  const std::vector<Descriptor> suggestions = Cudnn::suggestions(*graph, CUDNN_HEUR_MODE_A);
  const auto rival_at = [&](int64_t place) -> std::optional<Choice> {
    if (place < 0 || place >= std::ssize(suggestions)) return std::nullopt;
    const auto plan = cudnn_.prepare(suggestions[place], call, false);
    return plan && plan->workspace <= first.workspace ? std::optional(Choice{*plan, first.workspace}) : std::nullopt;
  };
  if (const auto rival = known ? rival_at(*known) : std::nullopt) {
    first = *rival;
    return;
  }

  constexpr double clear_lead = 0.97;  // less is noise
  double best = time(call, first, frame, HUGE_VAL);
  timings_.remember(key, as_offered);
  for (int64_t place = 0, rivals = 0; place < std::ssize(suggestions) && rivals < most_rivals; ++place) {
    const auto rival = rival_at(place);
    if (!rival) continue;
    ++rivals;
    try {
      const double seconds = time(call, *rival, frame, best);
      if (seconds > clear_lead * best) continue;
      best = seconds;
    } catch (const Error&) {
      continue;  // a few engines refuse only when they are started
    }
    first = *rival;
    timings_.remember(key, place);
  }
}

void Convolutions::launch(const kernel::Convolve& call, const Choice& choice, const Frame& frame) const {
  if (const auto* plan = std::get_if<CudnnPlan>(&choice.way)) return cudnn_.launch(*plan, call, frame);
  std::get<Own>(choice.way) == Own::tiled ? launch_own(call, frame) : launch_direct(call, frame);
}

void Convolutions::launch(const kernel::Convolve& call, int engine, const Frame& frame) const {
  launch(call, choices_.at(call.problem()).offered.at(engine), frame);
}

}  // namespace snugnet::cuda
