#include "report/text.hpp"

#include <fmt/ranges.h>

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

/// "mAP@0.5" and its figure, or what stands for them.
std::pair<std::string, std::string> headline(const EvalResult& result) {
  if (const auto& pose = result.pose) {
    return {"PCK@0.1", fmt::format("{}; mean error {:.2f} pixels, where the mean pose has {:.2f}", percent(pose->pck),
                                   pose->mean_error, pose->mean_pose_error)};
  }
  const auto& scores = result.classifier;
  if (!scores) return {words::map_name(result.iou_threshold), percent(result.map50)};
  const auto fine_percent = [](double fraction) { return fmt::format("{:.2f} %", 100 * fraction); };
  std::string figures = fine_percent(scores->top1);
  if (scores->top1_voted) figures += fmt::format(", by vote {}", fine_percent(*scores->top1_voted));
  if (scores->k > 1) figures += fmt::format("; top {}: {}", scores->k, fine_percent(scores->top_k));
  return {"Top 1", figures};
}

std::string coco_line(const EvalResult& result) {
  return result.classes.empty() ? "" : fmt::format("mAP@0.5:0.95: {}\n", percent(result.map50_95));
}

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

std::string as_text(const TrainResult& result) {
  std::string text = fmt::format(
      "Trained to iteration {} at {} in {}, with seed {}. The loss went from {:.4g} to {:.4g}.\n", result.iterations,
      speed(result.images_per_second), format_bytes(result.device_bytes), result.seed, result.first_loss, result.loss);
  if (result.images_per_second == 0) text = fmt::format("Already trained to iteration {}.\n", result.iterations);
  if (result.skipped_updates > 0)
    text += fmt::format("Updates skipped for an fp16 overflow: {}\n", result.skipped_updates);
  if (result.validation) {
    const auto [name, figures] = headline(*result.validation);
    text += coco_line(*result.validation) + fmt::format("{}: {}\n", name, figures);
  }
  if (result.stopped) {
    text +=
        result.weights.string().ends_with("_last.weights")
            ? "Stopped before the end. --resume goes on from here.\n"
            : "Stopped before the end. --resume goes on with the earlier run; this file as WEIGHTS, with this one.\n";
  }
  text += fmt::format("Weights: {}\n", result.weights.string());
  if (!result.best) return text;
  const auto [name, figures] = headline(result.best->validation);
  return text + fmt::format("Best: {}, with {}: {}\n", result.best->weights.string(), name, figures);
}

std::string as_text(const EvalResult& result) {
  std::string text;
  if (!result.classes.empty())
    text = fmt::format("{:>8} {:>8} {:>8} {:>8}  class\n", "AP", "objects", "found", "false");
  for (const ClassResult& own : result.classes) {
    text += fmt::format("{:>8} {:>8} {:>8} {:>8}  {}\n", own.truths > 0 ? percent(own.average_precision) : "-",
                        own.truths, own.true_positives, own.false_positives, own.name);
  }
  if (!result.classes_left_out.empty())
    text +=
        fmt::format("Left out of the mean, as they have no box here: {}\n", fmt::join(result.classes_left_out, ", "));
  text += coco_line(result);
  const auto [name, figures] = headline(result);
  return text + fmt::format("{}: {} on {} images\n", name, figures, with_thousands(result.images));
}

std::string as_text(const PredictResult& result) {
  std::string text;
  for (const ImageResult& image : result.images) {
    const bool is_pose = !image.joints.empty();
    const int64_t count = is_pose ? std::ssize(image.joints) : std::ssize(image.objects);
    const std::string counted = fmt::format(" {} {}", count, words::noun_for(count, is_pose ? "joint" : "object"));
    text += fmt::format("{}:{}{}\n", image.path.string(), image.classes.empty() ? counted : "",
                        image.drawing ? ", drawn in " + image.drawing->string() : "");
    for (const LikelyClass& guess : image.classes)
      text += fmt::format("  {:>7}  {}\n", percent(guess.confidence), guess.name);
    for (size_t joint = 0; joint < image.joints.size(); ++joint) {
      text += fmt::format("  {:>3}  at {:.3f}, {:.3f}\n", joint, image.joints[joint][0], image.joints[joint][1]);
    }
    for (const auto& [class_id, name, confidence, box] : image.objects) {
      text += fmt::format("  {:>7}  centre {:.3f}, {:.3f}  size {:.3f} x {:.3f}  {}\n", percent(confidence), box[0],
                          box[1], box[2], box[3], name);
    }
  }
  return text;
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
  return fmt::format("training on {} ({}){} in {}, with {} of the {} allowed", plan.device, plan.device_name, others,
                     plan.precision, format_bytes(plan.device_bytes), format_bytes(plan.budget_bytes));
}

std::string progress_line(const Progress& progress) {
  return fmt::format("{}/{}  loss {:.4g}  rate {:.2g}  {}  {}  {} left", progress.iteration, progress.iterations,
                     progress.average_loss, progress.learning_rate, speed(progress.images_per_second),
                     format_bytes(progress.device_bytes), duration(progress.seconds_left));
}

std::string validation_line(int64_t iteration, const EvalResult& result) {
  const auto [name, figures] = headline(result);
  return fmt::format("{} at iteration {}: {}", name, iteration, figures);
}

}  // namespace snugnet
