#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "report/markup.hpp"
#include "report/scores_page/sections.hpp"

namespace snugnet::scores_page {
namespace {

constexpr size_t most_classes_in_matrix = 20;

/// Those that occur. Of too many: first those that are most often taken for each other, then those with other errors.
std::set<int> classes_for_matrix(std::vector<Confusion> confusions) {
  std::ranges::stable_sort(confusions, {}, [](const Confusion& entry) {
    return std::tuple(entry.truth == entry.predicted, std::min(entry.truth, entry.predicted) == Confusion::background,
                      -entry.count);
  });
  std::set<int> chosen;
  for (const Confusion& entry : confusions) {
    for (const int class_id : {entry.truth, entry.predicted}) {
      if (class_id != Confusion::background && chosen.size() < most_classes_in_matrix) chosen.insert(class_id);
    }
  }
  return chosen;
}

/// The confusions, with a row and a column for each chosen class, one for all others, and one for the background.
class Matrix {
 public:
  Matrix(const EvalResult& result, const std::vector<Confusion>& confusions) {
    std::map<int, size_t> places;
    for (const int class_id : classes_for_matrix(confusions))
      places[class_id] = add_line(result.classes[class_id].name);
    classes_ = names_.size();
    const auto is_other = [&](int class_id) { return class_id != Confusion::background && !places.contains(class_id); };
    has_others_ = std::ranges::any_of(
        confusions, [&](const Confusion& entry) { return is_other(entry.truth) || is_other(entry.predicted); });
    if (has_others_) add_line("other classes");
    if (result.of_detector()) places[Confusion::background] = add_line("background");

    counts_.assign(names_.size(), std::vector<int64_t>(names_.size()));
    const auto place_of = [&](int class_id) { return is_other(class_id) ? classes_ : places.at(class_id); };
    for (const auto& [truth, predicted, count] : confusions) counts_[place_of(truth)][place_of(predicted)] += count;
    for (size_t row = 0; row < names_.size(); ++row) {
      for (size_t column = 0; column < names_.size(); ++column) {
        if (row != column) gravest_error_ = std::max(gravest_error_, share_of_row(row, column));
      }
    }
  }

  bool has_others() const { return has_others_; }

  std::string html() const {
    std::string rows = "<tr><th class='corner'>predicted →<br>true ↓";
    for (size_t column = 0; column < names_.size(); ++column) rows += heading(column);
    for (size_t row = 0; row < names_.size(); ++row) {
      rows += "\n<tr>" + heading(row);
      for (size_t column = 0; column < names_.size(); ++column) rows += cell(row, column);
    }
    return fmt::format("<table class='confusion{}'>\n{}\n</table>", names_.size() > 6 ? " dense" : "", rows);
  }

 private:
  size_t add_line(std::string_view name) {
    names_.push_back(markup::escape(name));
    return names_.size() - 1;
  }

  std::string heading(size_t line) const {
    return fmt::format("<th{0} title='{1}'><span>{1}</span>", line < classes_ ? "" : " class='rest'", names_[line]);
  }

  std::string cell(size_t row, size_t column) const {
    const int64_t count = counts_[row][column];
    // The other classes among themselves would mix right with wrong.
    if (count == 0 || (row == column && row >= classes_)) return "<td>";
    const double share = share_of_row(row, column);
    const double depth =
        row == column ? share : std::sqrt(share / gravest_error_);  // so that a good model's errors show
    return fmt::format("<td class='{}' style='--shade:{:.2f}' title='{:.1f} % of the row'>{}",
                       row == column ? "right" : "wrong", 0.6 * depth, 100 * share, with_thousands(count));
  }

  double share_of_row(size_t row, size_t column) const {
    const int64_t all = std::reduce(counts_[row].begin(), counts_[row].end());
    return static_cast<double>(counts_[row][column]) / static_cast<double>(std::max<int64_t>(all, 1));
  }

  std::vector<std::string> names_;  // escaped
  size_t classes_ = 0;
  bool has_others_ = false;
  std::vector<std::vector<int64_t>> counts_;
  double gravest_error_ = 0;  // the largest share off the diagonal
};

}  // namespace

std::string confusion_section(const EvalResult& result, const ErrorAnalysis& analysis) {
  if (analysis.confusions.empty()) return "";
  const Matrix matrix(result, analysis.confusions);
  std::string text = "Right answers are blue and errors orange, shaded by their share of the row.";
  if (result.of_detector()) {
    text += fmt::format(
        " Boxes count above a confidence of {:g}. The background's column holds the objects that no box "
        "was put on, and its row the boxes that found no object.",
        result.threshold);
  }
  if (matrix.has_others())
    text += fmt::format(" It names the {} classes that are confused most.", most_classes_in_matrix);
  return markup::section("Confusion matrix", text) + markup::figure(matrix.html());
}

}  // namespace snugnet::scores_page
