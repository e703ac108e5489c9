#include "report/words.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace snugnet::words {
namespace {

constexpr double unnoticed_slowdown = 1.01;

bool has_no_budget(const Comparison& both) { return both.darknet && !both.darknet->budget_bytes; }

std::string floor_and_its_price(const PlanResult& plan) {
  return format_bytes(plan.floor_bytes) +
         (plan.floor_bytes < plan.untiled_floor_bytes ? ", more slowly, in tiles" : "");
}

std::string on_gpu(const PlanResult& plan) {
  const std::string floor = floor_and_its_price(plan);
  if (!plan.fits) return fmt::format("Snugnet does not fit. {}", plan.advice);
  if (plan.inference) return fmt::format("Snugnet runs it in as little as {}.", floor);
  if (plan.budget_bytes >= plan.fastest_bytes) {
    return fmt::format("Snugnet trains the same file, with the same result, in as little as {}.", floor);
  }
  return fmt::format("Snugnet trains the file unchanged{}", price_of_budget(plan, "\n  "));
}

std::string on_cpu(const PlanResult& plan) {
  if (!plan.fits) {
    return fmt::format("On this computer's CPU, Snugnet needs at least {}, and may use only {}.",
                       format_bytes(plan.floor_bytes), format_bytes(plan.budget_bytes));
  }
  return fmt::format("On this computer's CPU, Snugnet would take {}.", format_bytes(plan.device_bytes));
}

}  // namespace

std::string status(Diagnosis::Status status) {
  return status == Diagnosis::Status::ok ? "ok" : status == Diagnosis::Status::warning ? "warning" : "failed";
}

std::string percent(double fraction) { return fmt::format("{:.1f} %", 100 * fraction); }

std::string map_name(float iou_threshold) { return fmt::format("mAP@{:g}", iou_threshold); }

std::string noun_for(int64_t count, std::string_view noun) { return std::string(noun) + (count == 1 ? "" : "s"); }

template <class Result>
std::string job(const Result& result) {
  const std::string images = result.inference ? "inference"
                                              : fmt::format("batch {} in mini-batches of {}", result.batch,
                                                            result.batch / result.subdivisions);
  return fmt::format("{} layers, {} parameters, {}x{}, {}", result.layers, with_thousands(result.parameters),
                     result.width, result.height, images);
}

template std::string job(const PlanResult& result);
template std::string job(const DarknetResult& result);

std::string job(const Comparison& both) {
  return both.snugnet ? job(*both.snugnet) : both.darknet ? job(*both.darknet) : "";
}

std::string build(const DarknetResult& darknet) {
  const std::string& framework = darknet.framework;
  return fmt::format("{}, {}",
                     framework == "darknet"        ? "AlexeyAB"
                     : framework == "darknet-hank" ? "hank-ai"
                                                   : "pjreddie",
                     darknet.build == "half"    ? "CUDNN_HALF"
                     : darknet.build == "cudnn" ? "CUDNN"
                                                : "no cuDNN");
}

std::string card(const DarknetResult& darknet) {
  if (darknet.device_assumed) {
    return fmt::format("No GPU was found, so the figures are for an {}. Name your card with --card.",
                       darknet.device_name);
  }
  return fmt::format("{}, with {} to use", darknet.device_name, format_bytes(darknet.budget_bytes.value_or(0)));
}

std::string verdict(const DarknetResult& darknet) { return darknet.budget_bytes ? darknet.verdict : ""; }

std::string verdict(const PlanResult& plan, const Comparison& both) {
  if (!plan.fits) return "does not fit";
  if (plan.budget_bytes >= plan.fastest_bytes) return has_no_budget(both) ? "at full speed" : "fits at full speed";
  if (plan.slowdown < unnoticed_slowdown) return "fits at nearly full speed";
  return fmt::format("fits, at {:.0f} % of full speed", 100 / plan.slowdown);
}

std::vector<std::string> snugnet_sentences(const Comparison& both) {
  if (!both.snugnet) return {"Snugnet cannot run this model. " + both.snugnet_refusal};
  const PlanResult& plan = both.snugnet_on_gpu ? *both.snugnet_on_gpu : *both.snugnet;
  std::vector<std::string> sentences = {on_gpu(plan)};
  if (!plan.inference) sentences.push_back(more_cards(plan));
  if (both.snugnet_on_gpu) sentences.push_back(on_cpu(*both.snugnet));
  return sentences;
}

std::string more_cards(const PlanResult& plan) {
  constexpr int64_t most_cards = 8;
  if (plan.ranks > 1) {
    return fmt::format("Each of {} cards needs that much for Snugnet, and takes {} of the {} mini-batches.", plan.ranks,
                       plan.subdivisions / plan.ranks, plan.subdivisions);
  }
  std::string counts;
  for (int64_t cards = 2; cards <= most_cards; ++cards) {
    if (plan.subdivisions % cards != 0) continue;
    if (const size_t last = counts.find(" or "); last != std::string::npos) counts.replace(last, 4, ", ");
    counts += fmt::format("{}{}", counts.empty() ? "" : " or ", cards);
  }
  if (counts.empty()) {
    return fmt::format(
        "More cards would save Snugnet no memory. To share the work, each needs a mini-batch, and here "
        "subdivisions={}.",
        plan.subdivisions);
  }
  return fmt::format("With --gpus, Snugnet is up to {} times as fast on as many cards, but needs no less of each.",
                     counts);
}

std::string price_of_budget(const PlanResult& plan, std::string_view between_sentences) {
  const std::string floor = format_bytes(plan.floor_bytes);
  if (plan.budget_bytes >= plan.fastest_bytes) {
    return fmt::format(" at full speed. It would still {} in {}.", plan.inference ? "run" : "train",
                       floor_and_its_price(plan));
  }
  std::string moves;
  for (const auto& [verb, bytes] :
       {std::pair("recomputing", plan.recomputed_bytes), std::pair("offloading", plan.offloaded_bytes)}) {
    if (bytes > 0) moves += fmt::format("{} {} {}", moves.empty() ? ", by" : " and", verb, format_bytes(bytes));
  }
  if (plan.tile_bytes > 0) moves += fmt::format(", in tiles of up to {}", format_bytes(plan.tile_bytes));
  const std::string times = plan.slowdown < unnoticed_slowdown ? "" : fmt::format("{:.2f} times ", plan.slowdown);
  return fmt::format("{}.{}That takes about {}as long as the fastest plan, which needs {}. The floor is {}.", moves,
                     between_sentences, times, format_bytes(plan.fastest_bytes), floor);
}

std::string speed(double images_per_second) {
  return (images_per_second < 100 ? fmt::format("{:.1f}", images_per_second)
                                  : with_thousands(std::llround(images_per_second))) +
         " images/s";
}

std::string duration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole >= 3600) return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
  return whole >= 60 ? fmt::format("{} min {:02} s", whole / 60, whole % 60) : fmt::format("{} s", whole);
}

}  // namespace snugnet::words
