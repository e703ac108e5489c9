#include <gmock/gmock.h>

#include "base/bytes.hpp"
#include "report/html.hpp"
#include "report/markup.hpp"
#include "report/table.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

SweepResult table_of(const std::string& model) {
  return {
      "T4 16GB", {"size"}, true, false, {{model, {"416"}, 1200 * mebibyte + 1, 1300 * mebibyte}, {"b.cfg", {"608"}}}};
}

TEST(Table, InEachFormatRoundsUpAndShowsWhatIsAbsent) {
  EXPECT_EQ(as_text(table_of("grün.cfg")),
            "model     size  Darknet  Darknet at most\n"
            "grün.cfg  416     1,201            1,300\n"
            "b.cfg     608       n/a              n/a\n"
            "Memory for training in MiB, on the T4 16GB.\n");
  EXPECT_EQ(
      as_markdown(table_of("a.cfg")),
      "| model | size | Darknet | Darknet at most |\n|---|---|--:|--:|\n"
      "| a.cfg | 416 | 1,201 | 1,300 |\n| b.cfg | 608 | n/a | n/a |\n\nMemory for training in MiB, on the T4 16GB.\n");
  EXPECT_EQ(as_csv(table_of("a.cfg")),
            "model,size,Darknet (MiB),Darknet at most (MiB)\na.cfg,416,1201,1300\nb.cfg,608,,\n");
}

TEST(Table, NamesStayText) {
  EXPECT_THAT(as_markdown(table_of("a|<b>_c_\n.cfg")), HasSubstr(R"(| a\|\<b\>\_c\_ .cfg |)"));
  EXPECT_THAT(as_csv(table_of("=1+1.cfg")), HasSubstr("\n'=1+1.cfg,"));
  EXPECT_THAT(as_csv(table_of("a,\"b\".cfg")), HasSubstr("\n\"a,\"\"b\"\".cfg\","));
  EXPECT_THAT(as_text(table_of("\x1B[2J.cfg")), Not(HasSubstr("\x1B")));
}

TEST(Page, SaysWhomEachRemarkIsAbout) {
  const DarknetResult darknet = {.batch = 1, .subdivisions = 1, .reasons = {"Theirs."}, .device_bytes = mebibyte};
  EXPECT_THAT(as_html({.comparison = {.snugnet_refusal = "Ours.", .darknet = darknet}}),
              ::testing::ContainsRegex("About Darknet.*Theirs.*About Snugnet.*Ours"));
}

TEST(Page, NamesStayText) {
  const std::string name = "</title><img src='x'>&amp;";
  const DarknetResult darknet = {
      .device_name = name, .batch = 1, .subdivisions = 1, .reasons = {name}, .device_bytes = mebibyte};
  const std::string page = as_html({.model = name,
                                    .comparison = {.snugnet_refusal = name, .darknet = darknet},
                                    .layers = {{name, name, 1, mebibyte}}});
  EXPECT_THAT(page, AllOf(Not(HasSubstr("<img")), HasSubstr("<h1>" + markup::escape(name) + "</h1>")));
  EXPECT_EQ(markup::escape(name), "&lt;/title&gt;&lt;img src=&#39;x&#39;&gt;&amp;amp;");
}

}  // namespace
}  // namespace snugnet::testing
