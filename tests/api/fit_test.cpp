#include <gmock/gmock.h>

#include "api/project.hpp"
#include "base/bytes.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Overrides = decltype(Options::overrides);

class Fit : public ::testing::Test {
 protected:
  Fit() {
    project.edit("net.cfg", "batch=8\nsubdivisions=1\nwidth=48\nheight=48",
                 "batch=48\nsubdivisions=2 # mine\nwidth=1024\nheight=768");
  }

  Options within(Bytes memory, Overrides overrides = {}) {
    return {
        .memory = memory, .card = "T4", .overrides = std::move(overrides), .warn = [this](const std::string& warning) {
          warnings.push_back(warning);
        }};
  }

  FitRequest request(const std::string& framework, const std::string& vary = "") const {
    return {.plan = {project.model(), framework}, .vary = vary};
  }

  /// The setting that was found, or with `steps` = 1 the next one up.
  static Overrides setting(const FitResult& found, const std::string& vary, int64_t steps) {
    int64_t mini_batch = found.batch / found.subdivisions + (vary == "size" ? 0 : steps);
    while (vary == "subdivisions" && found.batch % mini_batch != 0) ++mini_batch;
    const int64_t subdivisions = vary == "subdivisions" ? found.batch / mini_batch : found.subdivisions;
    const int64_t width = found.width + (vary == "size" ? 32 * steps : 0);
    return {{"batch", std::to_string(mini_batch * subdivisions)},
            {"subdivisions", std::to_string(subdivisions)},
            {"width", std::to_string(width)},
            {"height", std::to_string((width * 3 / 4 + 16) / 32 * 32)}};
  }

  Project project{1, 0};
  std::vector<std::string> warnings;
};

TEST_F(Fit, ForDarknetTheBoundFitsAndThatOfTheNextStepDoesNot) {
  for (const std::string framework : {"darknet", "darknet-pjreddie", "darknet-hank"}) {
    for (const std::string vary : {"subdivisions", "size", "mini-batch"}) {
      for (const Bytes memory : {1200 * mebibyte, 2 * gibibyte, 3 * gibibyte}) {
        SCOPED_TRACE(fmt::format("{}, {}, {}", framework, vary, format_bytes(memory)));
        const FitResult found = fit(request(framework, vary), within(memory));
        const auto bound = [&](int64_t steps) {
          return plan_darknet({project.model(), framework}, within(memory, setting(found, vary, steps)))
              .device_bytes_high;
        };
        EXPECT_EQ(bound(0), found.device_bytes_high);
        EXPECT_LE(bound(0), memory);
        EXPECT_GT(bound(1), memory);
      }
    }
  }
}

TEST_F(Fit, ForSnugnetThePlanIsFastEnoughAndThatOfTheNextStepIsNot) {
  constexpr Bytes memory = 800 * mebibyte;
  for (const std::string vary : {"subdivisions", "size", "mini-batch"}) {
    for (const double most : {1.0, 1.3, 2.0}) {
      SCOPED_TRACE(fmt::format("{}, {}", vary, most));
      FitRequest own = request("snugnet", vary);
      own.max_slowdown = most;
      const FitResult found = fit(own, within(memory));
      const auto will_do = [&](int64_t steps) {
        const PlanResult planned = plan(project.model(), within(memory, setting(found, vary, steps)));
        return planned.fits && planned.slowdown <= most;
      };
      EXPECT_TRUE(will_do(0));
      const bool is_the_last_step = vary == "subdivisions" && found.subdivisions == 1;
      EXPECT_TRUE(is_the_last_step || !will_do(1));
    }
  }
}

TEST_F(Fit, WarnsOnlyOfAMiniBatchThatHurtsBatchNorm) {
  EXPECT_GE(48 / fit(request("darknet"), within(2 * gibibyte)).subdivisions, 4);
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_LT(48 / fit(request("darknet"), within(900 * mebibyte)).subdivisions, 4);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("batch norm")));
}

TEST_F(Fit, WritesACopyInWhichOnlyThoseValuesDiffer) {
  const std::string original = project.read("net.cfg");
  FitRequest own = request("darknet");
  own.write = project / "fitted.cfg";
  const FitResult found = fit(own, within(2 * gibibyte));
  EXPECT_EQ(project.read("net.cfg"), original);
  project.edit("fitted.cfg", fmt::format("subdivisions={} # mine", found.subdivisions), "subdivisions=2 # mine");
  EXPECT_EQ(project.read("fitted.cfg"), original);

  own.write = project / "." / "net.cfg";
  EXPECT_THAT(message_of([&] { fit(own, within(2 * gibibyte)); }), HasSubstr("--write"));
  EXPECT_EQ(project.read("net.cfg"), original);
}

TEST_F(Fit, WhereNoSubdivisionsAreEnoughASmallerSizeIsOffered) {
  const Overrides huge = {{"width", "4096"}, {"height", "4096"}};
  EXPECT_THAT(message_of<DoesNotFit>([&] { fit(request("darknet"), within(gibibyte, huge)); }),
              AllOf(HasSubstr("one image at 4096x4096"), HasSubstr("--set width=")));
  EXPECT_THAT(message_of<DoesNotFit>([&] { fit(request("snugnet"), within(mebibyte)); }), HasSubstr("smaller model"));
}

TEST_F(Fit, WhereRandomIsToBlameItIsNamed) {
  const Overrides drawing = {{"width", "64"}, {"height", "64"}, {"batch", "1024"}, {"random", "1"}};
  EXPECT_THAT(message_of<DoesNotFit>([&] { fit(request("darknet-pjreddie", "size"), within(gibibyte, drawing)); }),
              AllOf(HasSubstr("random draws 608x608"), HasSubstr("--set random=0")));
}

TEST_F(Fit, DarknetsHostMemoryMustFitToo) {
  Options options = within(8 * gibibyte);
  options.host_memory = 1500 * mebibyte;
  EXPECT_EQ(plan_darknet({project.model()}, options).verdict, "does not fit");
  const FitResult found = fit(request("darknet", "size"), options);
  EXPECT_LT(found.width, 1024);
  EXPECT_THAT(found.next_step, HasSubstr("on the host"));
}

TEST_F(Fit, WarnsOfWhatDarknetWouldRefuse) {
  fit(request("darknet"), within(8 * gibibyte, {{"batch", "1"}, {"subdivisions", "1"}}));
  EXPECT_THAT(warnings, ::testing::Contains(HasSubstr("refuses to train with batch=1")));
}

}  // namespace
}  // namespace snugnet::testing
