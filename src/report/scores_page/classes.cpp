// The table of classes or joints.

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "report/markup.hpp"
#include "report/scores_page/sections.hpp"

namespace snugnet::scores_page {
namespace {

std::string table_of_rows(const ScoreTable& table, std::span<const ScoreTable::Row> rows) {
  std::string html = fmt::format("<table class='scores'>\n<tr><th>{}<th>", table.subject);
  for (const std::string_view heading : table.headings) html += fmt::format("<th>{}", heading);
  for (const auto& [name, cells, is_scored, score] : rows) {
    html += fmt::format("\n<tr><th title='{0}'>{0}<td>", markup::escape(name));
    if (is_scored) html += fmt::format("<i style='--share:{:.0f}%'></i>", 100 * score);
    for (const std::string& cell : cells) html += "<td>" + cell;
  }
  return markup::figure(html + "\n</table>");
}

}  // namespace

std::string table_section(const ScoreTable& table) {
  constexpr size_t most_at_once = 30;
  constexpr size_t weakest_shown = 12;
  constexpr size_t most_listed = 1000;
  const std::string title = fmt::format("Each {}", table.subject);
  if (table.rows.size() <= most_at_once) return markup::section(title, table.note) + table_of_rows(table, table.rows);

  std::vector<ScoreTable::Row> weakest = table.rows;
  std::ranges::stable_sort(weakest, {},
                           [](const ScoreTable::Row& row) { return std::pair(!row.is_scored, row.score); });
  const std::string count = with_thousands(std::ssize(weakest));
  const bool lists_all = weakest.size() <= most_listed;
  return markup::section(title, fmt::format("The weakest {} of {}. {}", weakest_shown, count, table.note)) +
         table_of_rows(table, std::span(weakest).first(weakest_shown)) +
         fmt::format(
             "<details><summary>{}</summary>\n{}</details>\n",
             lists_all ? "All " + count : fmt::format("The weakest {}; eval prints all", with_thousands(most_listed)),
             table_of_rows(table,
                           lists_all ? table.rows : std::span<const ScoreTable::Row>(weakest).first(most_listed)));
}

}  // namespace snugnet::scores_page
