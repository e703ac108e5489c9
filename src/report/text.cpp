#include "report/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "report/words.hpp"

namespace snugnet {
namespace {

using words::percent;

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

}  // namespace

std::string as_text(const std::vector<CardInfo>& cards) {
  std::string text = fmt::format("{:<24}{:>12}  {:<11} figures\n", "card", "usable", "capability");
  for (const auto& [name, capability, usable_bytes, measured, supported] : cards) {
    text += fmt::format("{:<24}{:>12}  {:<11} {}{}\n", name, format_bytes(usable_bytes), capability,
                        measured ? "measured" : "estimated", supported ? "" : "; too old for this build");
  }
  return text;
}

std::string as_text(const TrainResult& result) {
  std::string text = fmt::format(
      "Trained to iteration {} at {} in {}, with seed {}. The loss went from {:.4g} to {:.4g}.\n", result.iterations,
      speed(result.images_per_second), format_bytes(result.device_bytes), result.seed, result.first_loss, result.loss);
  if (result.skipped_updates > 0)
    text += fmt::format("Updates skipped for an fp16 overflow: {}\n", result.skipped_updates);
  if (result.map50) text += fmt::format("mAP@0.5: {}\n", percent(*result.map50));
  return text + fmt::format("Weights: {}\n", result.weights.string());
}

std::string as_text(const EvalResult& result) {
  std::string text = fmt::format("{:>8} {:>8} {:>8} {:>8}  class\n", "AP", "objects", "found", "false");
  for (const ClassResult& own : result.classes) {
    text += fmt::format("{:>8} {:>8} {:>8} {:>8}  {}\n", percent(own.average_precision), own.truths, own.true_positives,
                        own.false_positives, own.name);
  }
  return text + fmt::format("mAP@0.5: {} on {} images\n", percent(result.map50), with_thousands(result.images));
}

std::string as_text(const PredictResult& result) {
  std::string text;
  for (const ImageResult& image : result.images) {
    text +=
        fmt::format("{}: {} object{}{}\n", image.path.string(), image.objects.size(),
                    image.objects.size() == 1 ? "" : "s", image.drawing ? ", drawn in " + image.drawing->string() : "");
    for (const auto& [class_id, name, confidence, box] : image.objects) {
      text += fmt::format("  {:>7}  centre {:.3f}, {:.3f}  size {:.3f} x {:.3f}  {}\n", percent(confidence), box[0],
                          box[1], box[2], box[3], name);
    }
  }
  return text;
}

std::string as_text(const BenchResult& result) {
  std::string text = fmt::format("{} in {} (arena {}); {}, {}, {} iterations\n", speed(result.images_per_second),
                                 format_bytes(result.device_bytes), format_bytes(result.allocated_bytes), result.device,
                                 result.precision, result.iterations);
  if (!result.kernels.empty())
    text += fmt::format("\n{:<26}{:>6}{:>10}{:>12}{:>8}\n", "kernel", "calls", "ms", "traffic", "GB/s");
  for (const auto& [name, calls, seconds, bytes] : result.kernels) {
    text += fmt::format("{:<26}{:>6}{:>10.2f}{:>12}{:>8.0f}\n", name, calls, 1e3 * seconds, format_bytes(bytes),
                        static_cast<double>(bytes) / 1e9 / std::max(seconds, 1e-9));
  }
  return text;
}

std::string start_line(const PlanResult& plan) {
  return fmt::format("training on {} ({}) in {}, with {} of the {} allowed", plan.device, plan.device_name,
                     plan.precision, format_bytes(plan.device_bytes), format_bytes(plan.budget_bytes));
}

std::string progress_line(const Progress& progress) {
  return fmt::format("{}/{}  loss {:.4g}  rate {:.2g}  {}  {}  {} left", progress.iteration, progress.iterations,
                     progress.average_loss, progress.learning_rate, speed(progress.images_per_second),
                     format_bytes(progress.device_bytes), duration(progress.seconds_left));
}

std::string validation_line(int64_t iteration, const EvalResult& result) {
  return fmt::format("mAP@0.5 at iteration {}: {}", iteration, percent(result.map50));
}

}  // namespace snugnet
