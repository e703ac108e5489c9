#include <gmock/gmock.h>

#include "report/json.hpp"
#include "report/scores_page/page.hpp"
#include "report/text.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

/// Each class is taken for the next as often as its number says, and the later ones score worse.
EvalResult detector_of(int classes, const std::string& name = "kind") {
  EvalResult result = {.images = 10, .analysis = ErrorAnalysis{}};
  ErrorAnalysis& analysis = *result.analysis;
  for (int index = 0; index < classes; ++index) {
    const float score = 1 / static_cast<float>(index + 1);
    result.classes.push_back({.name = name + std::to_string(index), .average_precision = score, .truths = 5});
    analysis.precision_curves.emplace_back(101, score);
    analysis.f1_curves.emplace_back(101, score);
    analysis.confusions.push_back({index, index, 3});
    analysis.confusions.push_back({index, (index + 1) % classes, index + 1});
    analysis.confusions.push_back({Confusion::background, index, 7});
  }
  return result;
}

TEST(Scores, AsTextLineUpAndLeaveOutWhatHasNoMeaning) {
  const EvalResult result = {.map50 = 0.5,
                             .images = 3,
                             .classes = {{"кот", 0.5, 1200, 600, 0, 1, 0.5, 2 / 3.0, 0.313F, 0.75, 0.25}, {"eel"}},
                             .map50_95 = 0.25};
  EXPECT_THAT(as_text(result),
              ::testing::StartsWith(
                  "    AP  AP50-95  objects  found  false  precision  recall      F1  best F1     at  class\n"
                  "50.0 %   25.0 %    1,200    600      0    100.0 %  50.0 %  66.7 %   75.0 %  0.313  кот\n"
                  "     -        -        0      0      0          -       -       -        -      -  eel\n"));
  EXPECT_THAT(as_json(result), HasSubstr(R"("best_threshold": 0.313,)"));
}

TEST(ScoresPage, KeepsNamesAsText) {
  const std::string name = "'\"></title><script>\xFF";
  EvalResult result = detector_of(2, name);
  result.analysis->worst_images = {{name, name, 1, 1, "\xFF\xD8\xFF\xE0"}};
  const std::string page = as_html(ScoresPage{name, name, name, 1, {}, result});
  EXPECT_THAT(page, AllOf(Not(HasSubstr("<script")), Not(HasSubstr("'\">")), Not(HasSubstr("\xFF")),
                          HasSubstr("&lt;script&gt;\\xff1"), HasSubstr("base64,/9j/4A=='")));
}

TEST(ScoresPage, ShowsTheWeakestOfManyClassesInBoundedSize) {
  const std::string page = as_html(ScoresPage{.scores = detector_of(1000)});
  const std::string before_all = page.substr(0, page.find("<details>"));
  EXPECT_THAT(before_all, AllOf(HasSubstr(">kind999<"), Not(HasSubstr(">kind5<"))));
  const std::string matrix = page.substr(page.find("<table class='confusion"));
  EXPECT_THAT(matrix, AllOf(HasSubstr(">kind990<"), Not(HasSubstr(">kind5<")), HasSubstr(">other classes<"),
                            HasSubstr(">background<")));
  EXPECT_LT(page.size(), 200'000);
  EXPECT_LT(as_html(ScoresPage{.scores = detector_of(5000)}).size(), 200'000);
}

TEST(ScoresPage, HasOnlyNumbersInTheChartsOfARunOfOneIteration) {
  const RunCurves run = {{{1, 10}}, {{1, 0}}, {{1, 0}}, "mAP", Plot::Point{1, 0}, 1};
  const std::string page = as_html(ScoresPage{.run = run, .scores = detector_of(1)});
  EXPECT_THAT(page, AllOf(HasSubstr("loss over iteration"), Not(HasSubstr("nan")), Not(HasSubstr("inf"))));
}

}  // namespace
}  // namespace snugnet::testing
