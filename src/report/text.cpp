#include "report/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "report/words.hpp"

namespace snugnet {
namespace {

using words::duration;
using words::speed;

std::string breakdown(const BenchResult& result) {
  const auto heading = [](std::string_view title) {
    return fmt::format("\n{:<46}{:>6}{:>9}{:>10}{:>12}{:>7}\n", title, "calls", "ms", "estimate", "traffic", "GB/s");
  };
  const auto row = [](std::string_view name, const KernelTime& time) {
    return fmt::format("{:<46}{:>6}{:>9.2f}{:>10.2f}{:>12}{:>7.0f}\n", name, time.calls, 1e3 * time.seconds,
                       1e3 * time.estimated_seconds, format_bytes(time.bytes),
                       static_cast<double>(time.bytes) / 1e9 / std::max(time.seconds, 1e-9));
  };
  std::string text = heading("kernel");
  KernelTime all;
  for (const KernelTime& kind : result.kernels) {
    text += row(kind.name, kind);
    all = {"", all.calls + kind.calls, all.seconds + kind.seconds, all.bytes + kind.bytes,
           all.estimated_seconds + kind.estimated_seconds};
  }
  text += row("all, one at a time", all);
  text += fmt::format("{:<52}{:>9.2f}\n", "an iteration, in which they overlap", 1e3 * result.seconds_per_iteration);

  constexpr size_t most_shown = 5;
  std::vector<KernelTime> layers = result.layers;
  std::ranges::sort(layers, {}, [](const KernelTime& time) { return time.estimated_seconds - time.seconds; });
  layers.resize(std::min(layers.size(), most_shown));
  text += heading("furthest over their estimates");
  for (const KernelTime& time : layers) text += row(fmt::format("layer {}: {}", time.layer, time.name), time);
  return text;
}

}  // namespace

std::string as_text(const std::vector<CardInfo>& cards) {
  std::string text = fmt::format("{:<28}{:>12}  {:<11} figures\n", "card", "usable", "capability");
  for (const auto& [name, capability, usable_bytes, measured, supported] : cards) {
    text += fmt::format("{:<28}{:>12}  {:<11} {}{}\n", name, format_bytes(usable_bytes), capability,
                        measured ? "measured" : "estimated", supported ? "" : "; too old for this build");
  }
  return text;
}

std::string as_text(const std::vector<ModelInfo>& models) {
  constexpr std::string_view row = "{:<19}{:>9}{:>7}{:>12}{:>8}{:>12}{:>12}{:>10}  {}\n";
  std::string text =
      fmt::format(row, "model", "size", "batch", "parameters", "GFLOPs", "memory", "floor", "images/s", "backbone");
  for (const auto& [name, backbone, operations, plan] : models) {
    const double rate = static_cast<double>(plan.batch) / plan.estimated_seconds;
    text += fmt::format(row, name, fmt::format("{}x{}", plan.width, plan.height), plan.batch,
                        fmt::format("{:.1f} M", static_cast<double>(plan.parameters) / 1e6),
                        fmt::format("{:.1f}", static_cast<double>(operations) / 1e9), format_bytes(plan.device_bytes),
                        format_bytes(plan.floor_bytes),
                        plan.fits ? fmt::format("{:.{}f}", rate, rate < 10 ? 1 : 0) : "no fit", backbone);
  }
  const PlanResult& any = models.front().plan;
  return text + fmt::format(
                    "\nMemory is for training on {} in {}, and the floor is the least that works. Speeds are "
                    "estimates, without loading.\n`snugnet bench MODEL` measures them. `snugnet plan DATA` gives the "
                    "memory at the size that suits your data.\n",
                    any.device_name, any.precision);
}

std::string as_text(const ExportResult& result) {
  if (result.opset == 0) {
    return fmt::format("wrote {} ({}, {})\n", result.path.string(), format_bytes(result.file_bytes),
                       counted(result.tensors, "tensor", "tensors"));
  }
  const auto line = [](std::string_view role, const ExportedTensor& tensor) {
    return fmt::format("  {:<7} {} [batch, {}]", role, tensor.name, fmt::join(tensor.shape, ", "));
  };
  std::string text = fmt::format("wrote {} ({}, opset {})\n{}: {}; resize: {}\n", result.path.string(),
                                 format_bytes(result.file_bytes), result.opset, line("input", result.input),
                                 result.metadata.at("pixels"), result.metadata.at("resize"));
  for (const ExportedTensor& output : result.outputs) text += line("output", output) + "\n";
  return text;
}

std::string as_text(const BenchResult& result) {
  const std::string text =
      fmt::format("{} in {} (arena {}); {}, {}, {} {}\n", speed(result.images_per_second),
                  format_bytes(result.device_bytes), format_bytes(result.allocated_bytes), result.device,
                  result.precision, result.iterations, words::noun_for(result.iterations, "iteration"));
  return result.kernels.empty() ? text : text + breakdown(result);
}

std::string start_line(const PlanResult& plan) {
  const std::string others = plan.ranks > 1 ? fmt::format(", as the first of {} ranks,", plan.ranks) : "";
  const std::string tiles = plan.tile_bytes > 0
                                ? fmt::format("; in tiles, which take about {:.1f} times as long as {} would",
                                              plan.slowdown, format_bytes(plan.fastest_bytes))
                                : "";
  return fmt::format("training on {} ({}){} in {}, with {} of the {} allowed{}", plan.device, plan.device_name, others,
                     plan.precision, format_bytes(plan.device_bytes), format_bytes(plan.budget_bytes), tiles);
}

std::string progress_line(const Progress& progress) {
  return fmt::format("{}/{}  loss {:.4g}  rate {:.2g}  {}  {}  {} left", progress.iteration, progress.iterations,
                     progress.average_loss, progress.learning_rate, speed(progress.images_per_second),
                     format_bytes(progress.device_bytes), duration(progress.seconds_left));
}

}  // namespace snugnet
