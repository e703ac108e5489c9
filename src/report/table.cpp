#include "report/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/csv.hpp"
#include "base/text.hpp"
#include "report/words.hpp"

namespace snugnet {
namespace {

struct Column {
  std::vector<std::string> cells;  // the heading first
  bool holds_sizes = false;
};

struct Style {
  std::string (*label)(std::string_view);
  std::string (*size)(int64_t mebibytes);
  std::string_view absent;
};

struct Figure {
  std::string_view heading;
  bool SweepResult::*shown;
  std::optional<int64_t> SweepRow::*bytes;
};

constexpr Figure figures[] = {{"Darknet", &SweepResult::has_darknet, &SweepRow::darknet_bytes},
                              {"Darknet at most", &SweepResult::has_darknet, &SweepRow::darknet_bytes_high},
                              {"Snugnet at least", &SweepResult::has_snugnet, &SweepRow::floor_bytes},
                              {"Snugnet at full speed", &SweepResult::has_snugnet, &SweepRow::fastest_bytes}};

std::vector<Column> columns_of(const SweepResult& sweep, const Style& style, std::string_view unit) {
  std::vector<Column> columns;
  const auto add = [&](const std::string& heading, bool holds_sizes, auto cell) {
    Column& column = columns.emplace_back(Column{{style.label(heading)}, holds_sizes});
    for (const SweepRow& row : sweep.rows) column.cells.push_back(cell(row));
  };
  add("model", false, [&](const SweepRow& row) { return style.label(row.model); });
  for (size_t key = 0; key < sweep.keys.size(); ++key) {
    add(sweep.keys[key], false, [&](const SweepRow& row) { return style.label(row.values[key]); });
  }
  for (const Figure& figure : figures) {
    if (!(sweep.*figure.shown)) continue;
    add(fmt::format("{}{}", figure.heading, unit), true, [&](const SweepRow& row) {
      const auto bytes = row.*figure.bytes;
      return bytes ? style.size(divide_up(*bytes, mebibyte)) : std::string(style.absent);
    });
  }
  return columns;
}

std::vector<std::string> cells_in(const std::vector<Column>& columns, size_t row) {
  std::vector<std::string> cells(columns.size());
  std::ranges::transform(columns, cells.begin(), [row](const Column& column) { return column.cells[row]; });
  return cells;
}

size_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

void align(std::vector<Column>& columns) {
  for (Column& column : columns) {
    const size_t width = characters_in(std::ranges::max(column.cells, {}, characters_in));
    for (std::string& cell : column.cells)
      cell.insert(column.holds_sizes ? 0 : cell.size(), width - characters_in(cell), ' ');
  }
}

std::string on_one_line(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(
      line, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return line;
}

std::string markdown_label(std::string_view text) {
  std::string escaped;
  for (const char letter : on_one_line(text)) {
    if (std::string_view("\\`*_[]<>|&~$").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
std::string csv_label(std::string_view text) {
  const std::string line = on_one_line(text);
  std::string cell = (trim(line).find_first_of("=+-@") == 0 ? "'" : "") + line;
  return cell.find_first_of("\",;") == std::string::npos ? cell : csv_quoted(cell);
}

std::string caption(const SweepResult& sweep) {
  const std::string darknet = words::build({.framework = sweep.framework, .build = sweep.build});
  return fmt::format("Memory for {} in MiB, on the {}.{}", sweep.inference ? "inference" : "training",
                     sweep.device_name, sweep.framework.empty() ? "" : fmt::format(" Darknet: {}.", darknet));
}

}  // namespace

std::string as_text(const SweepResult& sweep) {
  std::vector<Column> columns = columns_of(sweep, {on_one_line, with_thousands, "n/a"}, "");
  align(columns);
  std::string text;
  for (size_t row = 0; row <= sweep.rows.size(); ++row)
    text += fmt::format("{}\n", fmt::join(cells_in(columns, row), "  "));
  return text + on_one_line(caption(sweep)) + "\n";
}

std::string as_markdown(const SweepResult& sweep) {
  const std::vector<Column> columns = columns_of(sweep, {markdown_label, with_thousands, "n/a"}, "");
  const auto line = [&columns](size_t row) {
    return fmt::format("| {} |\n", fmt::join(cells_in(columns, row), " | "));
  };
  std::string text = line(0);
  for (const Column& column : columns) text += column.holds_sizes ? "|--:" : "|---";
  text += "|\n";
  for (size_t row = 1; row <= sweep.rows.size(); ++row) text += line(row);
  return fmt::format("{}\n{}\n", text, markdown_label(caption(sweep)));
}

std::string as_csv(const SweepResult& sweep) {
  const auto digits = [](int64_t mebibytes) { return std::to_string(mebibytes); };
  const std::vector<Column> columns = columns_of(sweep, {csv_label, digits, ""}, " (MiB)");
  std::string text;
  for (size_t row = 0; row <= sweep.rows.size(); ++row)
    text += fmt::format("{}\n", fmt::join(cells_in(columns, row), ","));
  return text;
}

}  // namespace snugnet
