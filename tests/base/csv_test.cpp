#include "base/csv.hpp"

#include <gmock/gmock.h>

namespace snugnet::testing {
namespace {

using ::testing::ElementsAre;

TEST(Csv, FieldsAreTrimmedAndEmptyOnesKept) {
  EXPECT_THAT(csv_fields(" a ,,\xC2\xA0z,"), ElementsAre("a", "", "z", ""));
  EXPECT_THAT(csv_fields("\t1,5\t\t2", '\t'), ElementsAre("", "1,5", "", "2"));
  EXPECT_THAT(csv_fields(" "), ElementsAre());
}

TEST(Csv, QuotesCountOnlyRoundAField) {
  EXPECT_THAT(csv_fields(R"( "a;b" ;"c ""d""";12" wide;"")", ';'), ElementsAre("a;b", "c \"d\"", "12\" wide", ""));
}

TEST(Csv, WhatIsQuotedReadsBack) {
  for (const char* text : {"", "a,b", "\"", R"("",")"}) EXPECT_THAT(csv_fields(csv_quoted(text)), ElementsAre(text));
}

}  // namespace
}  // namespace snugnet::testing
