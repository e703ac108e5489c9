#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/bytes.hpp"
#include "report/text.hpp"
#include "report/words.hpp"

namespace snugnet {
namespace {

/// `width` characters stand for `whole`. It is padded to that width.
std::string bar(Bytes part, Bytes whole, int width) {
  constexpr std::string_view eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const int64_t length = std::llround(8.0 * width * static_cast<double>(part) / static_cast<double>(whole));
  std::string blocks;
  for (int64_t full = 0; full < length / 8; ++full) blocks += "█";
  return blocks.append(eighths[length % 8]).append(width - divide_up(length, 8), ' ');
}

std::string line(std::string text) {
  text.erase(text.find_last_not_of(' ') + 1);
  return text + "\n";
}

std::string tensor_table(const std::vector<TensorPlan>& tensors) {
  if (tensors.empty()) return "";
  std::string text = fmt::format("{:>5}  {:<20}{:>10}{:>7}  {:<11} why\n", "layer", "tensor", "size", "tiles", "fate");
  for (const auto& [layer, what, bytes, fate, reason, tiles] : tensors) {
    text += fmt::format("{:>5}  {:<20}{:>10}{:>7}  {:<11} {}\n", layer < 0 ? "input" : std::to_string(layer), what,
                        format_bytes(bytes), tiles, fate, reason);
  }
  return text + "\n";
}

std::string row(std::string_view name, Bytes bytes, std::string_view rest) {
  return line(fmt::format("  {:<12}{:>12}  {}", name, format_bytes(bytes), rest));
}

std::string breakdown(const std::vector<MemoryPart>& parts, Bytes total) {
  std::string text;
  for (const auto& [name, bytes] : parts) text += bytes == 0 ? "" : row(name, bytes, bar(bytes, total, 40));
  return text;
}

std::string bullets(const std::vector<std::string>& sentences) {
  std::string text;
  for (const std::string& sentence : sentences) text += fmt::format("- {}\n", sentence);
  return text;
}

std::string remarks(std::string_view about, const std::vector<std::string>& sentences) {
  return sentences.empty() ? "" : fmt::format("\nAbout {}:\n{}", about, bullets(sentences));
}

std::string at_most(const DarknetResult& darknet) {
  return fmt::format("(at most {})", format_bytes(darknet.device_bytes_high));
}

std::string totals(const DarknetResult& darknet, const PlanResult& ours, const Comparison& both) {
  const Bytes budget = darknet.budget_bytes.value_or(0);
  const Bytes longest = std::max({darknet.device_bytes, ours.device_bytes, budget});
  const auto total = [longest](std::string_view name, Bytes bytes, std::string_view remark) {
    return row(name, bytes, fmt::format("{}  {}", bar(bytes, longest, 24), remark));
  };
  const std::string verdict = words::verdict(darknet);
  return total("Darknet", darknet.device_bytes, verdict + (verdict.empty() ? "" : " ") + at_most(darknet)) +
         total("Snugnet", ours.device_bytes, words::verdict(ours, both)) +
         (budget > 0 ? total("available", budget, "") : "");
}

std::string parts_side_by_side(const DarknetResult& darknet, const PlanResult& ours) {
  const auto largest = [](const auto& parts) { return std::ranges::max(parts, {}, &MemoryPart::bytes).bytes; };
  const Bytes longest = std::max(largest(darknet.parts), largest(ours.parts));
  std::string text =
      fmt::format("{:16}{:<38}Snugnet ({})\n", "", fmt::format("Darknet ({})", words::build(darknet)), ours.precision);
  for (size_t index = 0; index < ours.parts.size(); ++index) {
    const auto& [name, theirs] = darknet.parts[index];
    const Bytes own = ours.parts[index].bytes;
    text += row(name, theirs,
                fmt::format("{}{:>12}  {}", bar(theirs, longest, 24), format_bytes(own), bar(own, longest, 24)));
  }
  return text + row("on the host", darknet.host_bytes, fmt::format("{:>36}", format_bytes(ours.host_bytes)));
}

}  // namespace

std::string as_text(const PlanResult& result) {
  const Bytes context = result.device_bytes - result.allocated_bytes;
  const std::string text = fmt::format(
      "{}\n{} ({}), {}\n\n{}{}{}\n", words::job(result), result.device, result.device_name, result.precision,
      tensor_table(result.tensors), breakdown(result.parts, result.device_bytes),
      row("total", result.device_bytes, fmt::format("({} unplanned)", format_bytes(result.unplanned_bytes + context))));
  const std::string budget = format_bytes(result.budget_bytes);
  const std::string cards = result.inference || result.device == "cpu" ? "" : words::more_cards(result) + "\n";
  if (result.fits)
    return text + fmt::format("It fits in {}{}\n{}", budget, words::price_of_budget(result, "\n"), cards);
  return text + fmt::format("It does not fit in {}.\n  {}\n{}", result.host_fits ? budget : "the computer's own memory",
                            result.advice, cards);
}

std::string as_text(const DarknetResult& result) {
  const std::string verdict =
      result.budget_bytes ? fmt::format("It {} in {}.\n", result.verdict, format_bytes(*result.budget_bytes)) : "";
  return fmt::format("{}\n{}\n\n  Darknet ({})\n{}{}{}\n{}{}", words::job(result), words::card(result),
                     words::build(result), breakdown(result.parts, result.device_bytes),
                     row("total", result.device_bytes, at_most(result)), row("on the host", result.host_bytes, ""),
                     verdict, bullets(result.reasons));
}

std::string as_text(const Comparison& both) {
  const auto& ours = both.rival();
  if (!ours) return both.darknet ? as_text(*both.darknet) : "";
  if (!both.darknet) {
    const std::string refusal =
        both.darknet_refusal.empty() ? "" : "No forecast for Darknet. " + both.darknet_refusal + "\n";
    return as_text(both.snugnet.value_or(*ours)) + refusal;
  }
  const DarknetResult& darknet = *both.darknet;
  return fmt::format("{}{}\n{}\n\n{}\n{}{}{}", tensor_table(ours->tensors), words::job(both), words::card(darknet),
                     totals(darknet, *ours, both), parts_side_by_side(darknet, *ours),
                     remarks("Darknet", darknet.reasons), remarks("Snugnet", words::snugnet_sentences(both)));
}

std::string as_text(const FitResult& result) {
  std::string text;
  for (const auto& [key, value] : {std::pair("batch", result.batch), std::pair("subdivisions", result.subdivisions),
                                   std::pair("width", result.width), std::pair("height", result.height)}) {
    const bool changed = std::ranges::count(result.changes, key, &std::pair<std::string, std::string>::first) > 0;
    text += line(fmt::format("{:<20}{}", fmt::format("{}={}", key, value), changed ? "# changed" : ""));
  }
  const std::string remark = result.slowdown ? fmt::format("at {:.0f} % of full speed", 100 / *result.slowdown)
                                             : fmt::format("at most {}", format_bytes(result.device_bytes_high));
  text += fmt::format("\nWith these, {} takes {} ({}) of the {} on the {}.\n", result.slowdown ? "Snugnet" : "Darknet",
                      format_bytes(result.device_bytes), remark, format_bytes(result.budget_bytes), result.device_name);
  if (!result.next_step.empty()) text += result.next_step + "\n";
  return result.written ? text + fmt::format("Written to {}\n", result.written->string()) : text;
}

}  // namespace snugnet
