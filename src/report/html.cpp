#include "report/html.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/bytes.hpp"
#include "report/chart.hpp"
#include "report/markup.hpp"
#include "report/words.hpp"

namespace snugnet {
namespace {

using markup::escape;
using markup::figure;
using markup::Key;
using markup::legend;
using markup::section;

double in_mebibytes(Bytes bytes) { return static_cast<double>(bytes) / mebibyte; }

double share(Bytes part, Bytes whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string remarks_about(std::string_view whom, const std::vector<std::string>& sentences) {
  std::string items;
  for (const std::string& sentence : sentences) items += fmt::format("<li>{}\n", escape(sentence));
  return items.empty() ? "" : fmt::format("<h3>About {}</h3>\n<ul>\n{}</ul>\n", whom, items);
}

std::string summary(const Comparison& both) {
  const auto& ours = both.rival();
  const auto& theirs = both.darknet;
  const Bytes budget = theirs ? theirs->budget_bytes.value_or(0) : ours ? ours->budget_bytes : 0;
  const Bytes longest = std::max({theirs ? theirs->device_bytes : 0, ours ? ours->device_bytes : 0, budget});
  const auto row = [longest](std::string_view style, std::string_view name, Bytes bytes, std::string_view verdict) {
    return fmt::format("<tr><td>{}<td>{}<td><div class='{}' style='width:{:.1f}%'></div><td class='words'>{}\n", name,
                       format_bytes(bytes), style, 100 * share(bytes, longest), verdict);
  };
  std::string rows;
  std::vector<std::string> sentences;
  if (theirs) {
    rows += row("darknet", fmt::format("Darknet ({})", words::build(*theirs)), theirs->device_bytes,
                words::verdict(*theirs));
    sentences = theirs->reasons;
  } else if (!both.darknet_refusal.empty()) {
    sentences.push_back("No forecast for Darknet. " + both.darknet_refusal);
  }
  if (ours)
    rows +=
        row("snugnet", fmt::format("Snugnet ({})", ours->precision), ours->device_bytes, words::verdict(*ours, both));
  if (budget > 0) rows += row("available", "Available", budget, "");
  return fmt::format("<p>{}<br>{}</p>\n{}{}{}", words::job(both),
                     escape(theirs ? words::card(*theirs)
                            : ours ? ours->device_name
                                   : ""),
                     figure(fmt::format("<table class='totals'>\n{}</table>", rows)),
                     remarks_about("Darknet", sentences), remarks_about("Snugnet", words::snugnet_sentences(both)));
}

Bytes total_of(const Moment& moment) {
  return std::accumulate(moment.parts.begin(), moment.parts.end(), Bytes{0},
                         [](Bytes sum, const MemoryPart& part) { return sum + part.bytes; });
}

std::string memory_over_step(const std::vector<Moment>& step) {
  if (step.empty()) return "";
  const Bytes peak = total_of(std::ranges::max(step, {}, total_of));
  const auto calls = static_cast<double>(step.size());
  Chart chart("Snugnet's memory over one step, by purpose", {"kernel calls, in order", calls, false},
              {"MiB", 1.03 * in_mebibytes(peak)});
  std::vector<Key> keys;
  std::vector<double> upper(step.size());
  for (size_t part = 0; part < step.front().parts.size(); ++part) {
    const std::vector<double> lower = upper;
    for (size_t call = 0; call < step.size(); ++call) upper[call] += in_mebibytes(step[call].parts[part].bytes);
    if (upper == lower) continue;
    keys.push_back({step.front().parts[part].name});
    chart.add_band(lower, upper, keys.back().style, keys.back().label);
  }
  for (size_t call = 0; call < step.size(); ++call) {
    const Moment& moment = step[call];
    const std::string whose = moment.layer < 0 ? "input" : fmt::format("layer {}", moment.layer);
    const auto x = static_cast<double>(call);
    chart.add_box(
        {x, 0}, {x + 1, upper[call]}, "hover",
        fmt::format("{}, {}: {}", whose, moment.backward ? "backward" : "forward", format_bytes(total_of(moment))));
  }
  if (const auto turn = std::ranges::find_if(step, &Moment::backward); turn != step.end()) {
    chart.add_divider(static_cast<double>(turn - step.begin()), "forward", "backward");
  }
  return section("Memory over the step",
                 fmt::format("What Snugnet has in use during one mini-batch, without the context. The peak is {}. "
                             "Darknet holds all of its memory all of the time.",
                             format_bytes(peak))) +
         legend(keys) + figure(chart.svg());
}

Bytes darknet_share(const LayerShare& layer) { return layer.darknet_bytes; }

Bytes snugnet_share(const LayerShare& layer) {
  return layer.lasting_bytes + layer.kept_bytes + layer.recomputed_bytes + layer.offloaded_bytes;
}

struct Slice {
  Key key;
  int64_t LayerShare::*bytes;
};

std::string layer_chart(const std::vector<LayerShare>& layers, std::string_view whose,
                        Bytes (*total)(const LayerShare&), const std::vector<Slice>& slices) {
  const Bytes most = total(std::ranges::max(layers, {}, total));
  if (most == 0) return "";
  Chart chart(fmt::format("{}'s memory for each layer", whose), {"layer", static_cast<double>(layers.size())},
              {fmt::format("{}, MiB", whose), 1.03 * in_mebibytes(most)}, 220);
  for (size_t index = 0; index < layers.size(); ++index) {
    const LayerShare& layer = layers[index];
    const auto x = static_cast<double>(index);
    double top = 0;
    for (const auto& [key, bytes] : slices) {
      if (layer.*bytes == 0) continue;
      const double bottom = std::exchange(top, top + in_mebibytes(layer.*bytes));
      chart.add_box({x + 0.1, bottom}, {x + 0.9, top}, key.style,
                    fmt::format("layer {} [{}] {}, {}: {}", index, layer.kind, layer.shape, key.label,
                                format_bytes(layer.*bytes)));
    }
  }
  std::vector<Key> keys(slices.size());
  std::ranges::transform(slices, keys.begin(), &Slice::key);
  return (keys.size() > 1 ? legend(keys) : "") + figure(chart.svg());
}

std::string layer_table(const std::vector<LayerShare>& layers, const std::vector<size_t>& shown) {
  Bytes theirs = 0;
  Bytes ours = 0;
  for (const LayerShare& layer : layers) {
    theirs += darknet_share(layer);
    ours += snugnet_share(layer);
  }
  const auto cells = [](Bytes part, Bytes whole) {
    return whole == 0 ? "" : fmt::format("<td>{}<td>{}", format_bytes(part), words::percent(share(part, whole)));
  };
  std::string html = fmt::format("<table>\n<tr><th>Layer<th>Line<th>Output{}{}\n",
                                 theirs > 0 ? "<th>Darknet<th>Share" : "", ours > 0 ? "<th>Snugnet<th>Share" : "");
  for (const size_t index : shown) {
    const LayerShare& layer = layers[index];
    html += fmt::format("<tr><td>{} [{}]<td>{}<td>{}{}{}\n", index, escape(layer.kind), layer.line, escape(layer.shape),
                        cells(darknet_share(layer), theirs), cells(snugnet_share(layer), ours));
  }
  return figure(html + "</table>");
}

std::string layer_shares(const std::vector<LayerShare>& layers) {
  if (layers.empty()) return "";
  std::vector<size_t> all(layers.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<size_t> largest = all;
  std::ranges::stable_sort(largest, std::greater(),
                           [&](size_t index) { return darknet_share(layers[index]) + snugnet_share(layers[index]); });
  largest.resize(std::min<size_t>(8, largest.size()));
  return section(
             "The share of each layer",
             "For Darknet, all that the layer allocates. For Snugnet, its weights and the tensors that the backward "
             "pass needs of it. The table has the largest.") +
         layer_chart(layers, "Darknet", darknet_share, {{{"darknet", "in Darknet"}, &LayerShare::darknet_bytes}}) +
         layer_chart(layers, "Snugnet", snugnet_share,
                     {{{"lasting", "weights and optimiser"}, &LayerShare::lasting_bytes},
                      {{"kept"}, &LayerShare::kept_bytes},
                      {{"recomputed"}, &LayerShare::recomputed_bytes},
                      {{"offloaded"}, &LayerShare::offloaded_bytes}}) +
         layer_table(layers, largest) +
         fmt::format("<details><summary>All {} layers</summary>\n{}</details>\n", layers.size(),
                     layer_table(layers, all));
}

std::string speed_against_budget(const std::vector<BudgetPoint>& curve, const std::optional<PlanResult>& plan) {
  if (curve.size() < 2 || !plan) return "";
  Chart chart("Snugnet's speed against its memory budget",
              {"--memory, MiB", 1.05 * in_mebibytes(curve.back().budget_bytes)}, {"% of full speed", 100});
  std::vector<Chart::Point> points(curve.size());
  std::ranges::transform(curve, points.begin(), [](const BudgetPoint& point) {
    return Chart::Point{in_mebibytes(point.budget_bytes), 100 / point.slowdown};
  });
  if (plan->budget_bytes < plan->fastest_bytes) chart.add_divider(in_mebibytes(plan->budget_bytes), "", "available");
  chart.add_line(points, "snugnet");
  for (size_t index = 0; index < curve.size(); ++index) {
    chart.add_dot(points[index], "snugnet",
                  fmt::format("{}: {:.0f} %", format_bytes(curve[index].budget_bytes), points[index].y));
  }
  return section("Speed against budget",
                 fmt::format("Snugnet's forecast, from the floor of {} to full speed at {}. Batch norm sees the same "
                             "mini-batch at every budget.",
                             format_bytes(plan->floor_bytes), format_bytes(plan->fastest_bytes))) +
         figure(chart.svg());
}

}  // namespace

std::string as_html(const Profile& profile) {
  return markup::page("Memory of " + profile.model,
                      fmt::format("<h1>{}</h1>\n{}{}{}{}", escape(profile.model), summary(profile.comparison),
                                  memory_over_step(profile.step), layer_shares(profile.layers),
                                  speed_against_budget(profile.curve, profile.comparison.rival())));
}

}  // namespace snugnet
