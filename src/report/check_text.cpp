#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "report/text.hpp"
#include "report/words.hpp"

namespace snugnet {
namespace {

std::string plural(size_t count, std::string_view noun) {
  const auto number = static_cast<int64_t>(count);
  return fmt::format("{} {}", with_thousands(number), words::noun_for(number, noun));
}

std::string summary_table(const CheckResult& result) {
  constexpr size_t most_classes = 100;
  std::string text;
  const auto row = [&](std::string_view label, const auto& cell) {
    for (const SetSummary& set : result.sets) text += fmt::format("{:>12}", cell(set));
    text += fmt::format("{}{}\n", label.empty() ? "" : "  ", label);
  };
  const auto count_row = [&](std::string_view label, int64_t SetSummary::*count) {
    row(label, [&](const SetSummary& set) { return with_thousands(set.*count); });
  };
  const auto size_row = [&](std::string_view label, std::array<int64_t, 2> SetSummary::*size) {
    row(label, [&](const SetSummary& set) { return fmt::format("{}x{}", (set.*size)[0], (set.*size)[1]); });
  };
  row("", [](const SetSummary& set) { return set.name; });
  count_row("images", &SetSummary::images);
  size_row("the smallest", &SetSummary::smallest);
  size_row("the largest", &SetSummary::largest);
  if (result.counts_boxes) {
    count_row("images without a box", &SetSummary::background_images);
    count_row("most boxes in one image", &SetSummary::most_boxes);
  }
  row(result.targets,
      [](const SetSummary& set) { return with_thousands(std::reduce(set.counts.begin(), set.counts.end())); });
  const size_t kinds = result.sets.front().counts.size();
  for (size_t index = 0; index < std::min(kinds, most_classes); ++index) {
    row(fmt::format("  {}", result.names.empty() ? fmt::format("joint {}", index) : result.names[index]),
        [&](const SetSummary& set) { return with_thousands(set.counts[index]); });
  }
  if (kinds > most_classes) text += fmt::format("--json has the other {}.\n", kinds - most_classes);
  return text + "\n";
}

}  // namespace

std::string as_text(const CheckResult& result) {
  std::string text = result.sets.empty() ? "" : summary_table(result);
  if (const std::optional<PlanResult>& plan = result.plan) {
    text += words::job(*plan) + "\n";
    if (plan->fits) {
      text += fmt::format("It takes {} of the {} allowed on {}.\n", format_bytes(plan->device_bytes),
                          format_bytes(plan->budget_bytes), plan->device);
    }
  }
  for (const std::string& note : result.notes) text += note + "\n";
  if (result.plan || !result.notes.empty()) text += "\n";
  for (const std::string& warning : result.warnings) text += fmt::format("warning: {}\n\n", warning);
  for (const auto& [kind, count, message] : result.faults) text += fmt::format("fault ({}): {}\n\n", kind, message);

  const std::string warnings = result.warnings.empty() ? "" : ", and " + plural(result.warnings.size(), "warning");
  if (result.faults.empty()) return text + fmt::format("No faults{}. It is ready to train.\n", warnings);
  size_t count = 0;
  for (const Fault& fault : result.faults) count += fault.count;
  return text + fmt::format("{} in {}{}.\n", plural(count, "fault"), plural(result.faults.size(), "group"), warnings);
}

std::string as_text(const DoctorResult& result) {
  std::string text;
  for (const auto& [topic, status, finding, mend] : result.checks) {
    text += fmt::format("{:<9}{:<16}{}\n", words::status(status), topic, finding);
    if (!mend.empty()) text += fmt::format("{:<25}{}\n", "", mend);
  }
  return text + (result.ok ? "\nSnugnet can train here.\n" : "\nMend what has failed, and run this again.\n");
}

std::string progress_line(const CheckProgress& progress) {
  return fmt::format("{}: {}{}", progress.doing, with_thousands(progress.done),
                     progress.total > 0 ? " of " + with_thousands(progress.total) : "");
}

}  // namespace snugnet
