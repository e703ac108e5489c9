// The forecast of Darknet's memory, against what Darknet was seen to take.

#include <gmock/gmock.h>

#include <map>

#include "api/project.hpp"
#include "base/bytes.hpp"
#include "base/text.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using Row = std::map<std::string, std::string>;

std::vector<Row> read_rows(const Path& file) {
  const std::string text = read_text_file(file, "table");
  const std::vector<std::string_view> lines = split_lines(trim(text));
  const std::vector<std::string_view> keys = split(lines.front(), ",");
  std::vector<Row> rows;
  for (const std::string_view line : std::span(lines).subspan(1)) {
    Row& row = rows.emplace_back();
    for (const std::string_view cell : split(line, ",")) row.emplace(keys.at(row.size()), cell);
  }
  return rows;
}

DarknetResult forecast_of(const Row& row) {
  const std::vector<std::string_view> fork_and_build = split(row.at("build"), "-");
  const std::string framework =
      fork_and_build[0] == "alexeyab" ? "darknet" : fmt::format("darknet-{}", fork_and_build[0]);
  Options options = {.card = "h100", .overrides = {{"width", row.at("size")}, {"height", row.at("size")}}};
  for (const char* key : {"batch", "subdivisions", "classes", "random"})
    options.overrides.emplace_back(key, row.at(key));
  return plan_darknet(
      {shared_folder() / "cfg" / row.at("cfg"), framework, std::string(fork_and_build[1]), row.at("map") == "1"},
      options);
}

TEST(DarknetMemory, IsForecastAsItWasMeasured) {
  SKIP_WITHOUT_SHARED("measured/darknet-memory.csv");
  std::map<std::string, std::vector<double>> errors;
  for (const Row& row : read_rows(shared_folder() / "measured/darknet-memory.csv")) {
    const DarknetResult forecast = forecast_of(row);
    const auto error = [&row](Bytes bytes, const char* column) {
      return static_cast<double>(bytes) / mebibyte / std::stod(row.at(column)) - 1;
    };
    errors["allocated_bytes"].push_back(std::abs(error(forecast.allocated_bytes, "malloc_peak_mib")));
    errors["device_bytes"].push_back(std::abs(error(forecast.device_bytes, "process_peak_mib")));
    errors["device_bytes_high"].push_back(error(forecast.device_bytes_high, "process_peak_mib"));
    errors["host_bytes"].push_back(std::abs(error(forecast.host_bytes, "host_peak_mib")));
    EXPECT_GE(errors["device_bytes_high"].back(), 0) << row.at("build") << " " << row.at("cfg");
  }
  for (const auto& [figure, limit] : {std::pair("allocated_bytes", 0.01), std::pair("device_bytes", 0.02),
                                      std::pair("device_bytes_high", 0.15), std::pair("host_bytes", 0.15)}) {
    std::vector<double>& all = errors.at(figure);
    std::ranges::sort(all);
    const double median = all[all.size() / 2];
    fmt::print("{} over {} runs: median error {:.2f} %, largest {:.1f} %\n", figure, all.size(), 100 * median,
               100 * all.back());
    EXPECT_LE(median, limit) << figure;
  }
}

TEST(DarknetMemory, Yolov4OutgrowsAV100At608BecauseOfRandom) {
  SKIP_WITHOUT_SHARED("cfg/alexeyab/yolov4.cfg");
  const auto on_v100 = [](const char* side, const char* subdivisions) {
    return plan_darknet(
        {shared_folder() / "cfg/alexeyab/yolov4.cfg"},
        {.card = "V100 32GB",
         .overrides = {{"batch", "32"}, {"subdivisions", subdivisions}, {"width", side}, {"height", side}}});
  };
  EXPECT_EQ(on_v100("512", "4").verdict, "fits");
  EXPECT_EQ(on_v100("608", "8").verdict, "fits");
  const DarknetResult failure = on_v100("608", "4");
  EXPECT_EQ(failure.verdict, "does not fit");
  EXPECT_THAT(failure.reasons,
              AllOf(Contains(AllOf(HasSubstr("896x896"), HasSubstr("2.2 times"), HasSubstr("and fits"))),
                    Contains(HasSubstr("second card")), Contains(HasSubstr("subdivisions=8 fits"))));
}

TEST(DarknetMemory, Yolov3StartsOnAGtx950AndDiesWhenRandomDraws608) {
  SKIP_WITHOUT_SHARED("cfg/pjreddie/yolov3.cfg");
  const auto on_gtx950 = [](const char* random) {
    return plan_darknet({shared_folder() / "cfg/pjreddie/yolov3.cfg", "darknet-pjreddie"},
                        {.card = "GTX 950",
                         .overrides = {{"batch", "64"},
                                       {"subdivisions", "64"},
                                       {"width", "320"},
                                       {"height", "320"},
                                       {"classes", "1"},
                                       {"random", random}}});
  };
  EXPECT_EQ(on_gtx950("0").verdict, "fits");
  const DarknetResult failure = on_gtx950("1");
  EXPECT_EQ(failure.verdict, "does not fit");
  EXPECT_THAT(failure.reasons,
              AllOf(Contains(AllOf(HasSubstr("608x608"), HasSubstr("and fits"))), Contains(HasSubstr("die later"))));
}

TEST(DarknetMemory, EveryStockModelIsForecastOrRefusedByItsLayer) {
  SKIP_WITHOUT_SHARED("cfg/alexeyab");
  for (const auto& file : std::filesystem::directory_iterator(shared_folder() / "cfg/alexeyab")) {
    try {
      EXPECT_GT(plan_darknet({file.path()}, {.card = "h100"}).allocated_bytes, 0) << file.path();
    } catch (const InputError& refusal) {
      EXPECT_THAT(refusal.what(), ::testing::ContainsRegex(R"(\[(c?rnn|gru|(conv_)?lstm|contrastive)\] layer)"));
    }
  }
}

}  // namespace
}  // namespace snugnet::testing
