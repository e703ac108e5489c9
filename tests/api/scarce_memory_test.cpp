// Jobs on a machine that has less to give than it should.

#include <gmock/gmock.h>

#include "api/inputs.hpp"
#include "api/project.hpp"
#include "base/host_memory.hpp"
#include "cards/card_costs.hpp"
#include "job/host_plan.hpp"
#include "job/job.hpp"
#include "support/devices.hpp"
#include "support/wrapped_backend.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct Hardships {
  Bytes free = gibibyte;
  Bytes held_by_others = 0;
  bool pins = true;
  bool estimates = false;
  bool integrated = false;
  bool lacks_engines = false;
};

/// The CPU, posing as a card.
class SharedCard final : public WrappedBackend {
 public:
  SharedCard(Backend& cpu, const Hardships& hardships) : WrappedBackend(cpu), hardships_(hardships) {}

  Device device() const override { return {.id = "cuda:0", .name = "Shared", .integrated = hardships_.integrated}; }
  std::vector<Engine> engines(const Kernel& kernel) override {
    std::vector<Engine> engines = WrappedBackend::engines(kernel);
    engines.front().fallback = hardships_.lacks_engines && holds_alternative<kernel::Convolve>(kernel);
    return engines;
  }
  Speeds speeds(DataType /*precision*/) const override { return {1e10, 1e9, 1e9, 1e-6, 1, true}; }
  Bytes capacity_bytes() const override { return hardships_.free; }
  Crowd crowd() const override { return {hardships_.held_by_others, "python (process 7)"}; }
  bool estimates_use() const override { return hardships_.estimates; }
  Memory allocate_pinned(Bytes bytes) override {
    if (!hardships_.pins) throw NoPinnedMemory("nothing can be pinned");
    return WrappedBackend::allocate_pinned(bytes);
  }

 private:
  const Hardships& hardships_;
};

class ScarceMemory : public ::testing::Test {
 protected:
  ScarceMemory() {
    options.warn = [this](const std::string& warning) { warnings.push_back(warning); };
  }

  Job job_within(std::optional<Bytes> memory) {
    return Job::for_training(model, DeviceContext(std::make_unique<SharedCard>(*cpu, hardships), within(memory)));
  }

  JobSettings within(std::optional<Bytes> memory) const {
    JobSettings settings = job_settings(options);
    settings.memory = memory;
    return settings;
  }

  Project project{1, 1};
  Options options = repeatable_on("cpu", {{"batch", "8"}, {"width", "192"}, {"height", "192"}});
  Model model = read_model(project.model(), options);
  std::unique_ptr<Backend> cpu = open_backend("cpu", {});
  Hardships hardships;
  std::vector<std::string> warnings;
  PlanResult roomy = job_within(gibibyte).forecast();
};

TEST_F(ScarceMemory, ThatOthersTakeBeforeTheStartIsPlannedAround) {
  Job job = job_within(gibibyte);
  hardships.free = (roomy.floor_bytes + roomy.device_bytes) / 2;
  job.start();
  EXPECT_LE(job.measure(), hardships.free);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("other processes have taken memory")));
}

TEST_F(ScarceMemory, ThatOthersTakeTooMuchOfIsBlamedOnThem) {
  Job job = job_within(gibibyte);
  hardships = {.free = roomy.floor_bytes / 2, .held_by_others = gibibyte};
  EXPECT_THAT(message_of<DoesNotFit>([&] { job.start(); }),
              AllOf(HasSubstr("The card is large enough"), HasSubstr("held by python (process 7)")));
}

TEST_F(ScarceMemory, ThatOthersLeaveNoMarginOfIsBlamedOnThem) {
  hardships = {.free = roomy.floor_bytes + mebibyte, .held_by_others = gibibyte};
  EXPECT_THAT(job_within(std::nullopt).forecast().advice, says("held by python (process 7)", "MiB would do"));
}

TEST_F(ScarceMemory, ThatIsLessThanTheBudgetIsWarnedOf) {
  hardships.free = roomy.floor_bytes;
  job_within(gibibyte).start();
  EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("--memory"), HasSubstr(format_bytes(roomy.floor_bytes)))));
}

TEST_F(ScarceMemory, ThatCannotBePinnedIsDoneWithout) {
  options.host_memory = 0;
  const Bytes floor_without_offloading = job_within(gibibyte).forecast().floor_bytes;
  options.host_memory.reset();
  Job job = job_within(floor_without_offloading);
  ASSERT_GT(job.forecast().offloaded_bytes, 0);
  hardships.pins = false;
  Executor& executor = job.start();
  EXPECT_EQ(job.forecast().offloaded_bytes, 0);
  for (int time = 0; time < 2; ++time) EXPECT_NE(executor.allocate_staging(100), nullptr);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("without offloading"), HasSubstr("ordinary memory")));

  ASSERT_LT(roomy.floor_bytes, floor_without_offloading);
  EXPECT_THAT(message_of<DoesNotFit>([&] { job_within(roomy.floor_bytes).start(); }),
              HasSubstr("nothing can be pinned, and without offloading"));
}

TEST_F(ScarceMemory, ThatTheDriverGivesNoFigureForIsEstimated) {
  job_within(gibibyte).start();
  EXPECT_THAT(warnings, IsEmpty());
  hardships.estimates = true;
  job_within(gibibyte).start();
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("WSL")));
}

TEST_F(ScarceMemory, ThatAnIntegratedGpuSharesWithTheHostIsCountedOnce) {
  hardships = {.free = 4 * gibibyte, .integrated = true};
  const PlanResult forecast = job_within(4 * gibibyte).forecast();
  EXPECT_TRUE(forecast.fits);
  EXPECT_LE(forecast.budget_bytes + forecast.host_bytes, hardships.free - 512 * mebibyte);
  EXPECT_LE(job_within(std::nullopt).forecast().budget_bytes, forecast.budget_bytes - 512 * mebibyte);
}

TEST_F(ScarceMemory, ThatIsTooLittleToOpenTheCardIsBelowTheFloor) {
  const auto forecast_with = [&](Bytes free) {
    Card card = find_card("h100");
    card.usable_bytes = free;
    return Job::for_training(model, DeviceContext(card, within(400 * mebibyte))).forecast();
  };
  EXPECT_TRUE(forecast_with(gibibyte).fits);
  const PlanResult refused = forecast_with(500 * mebibyte);
  EXPECT_FALSE(refused.fits);
  EXPECT_GE(refused.floor_bytes, 518 * mebibyte);  // what NVML showed on an H100
  EXPECT_THAT(refused.advice, HasSubstr("context alone takes " + format_bytes(refused.floor_bytes)));
  EXPECT_TRUE(forecast_with(refused.floor_bytes).fits);
}

TEST_F(ScarceMemory, OnACardWithoutEnginesTheFallbackIsWarnedOf) {
  hardships.lacks_engines = true;
  job_within(gibibyte).start();
  EXPECT_THAT(warnings, ElementsAre(says("fallback kernel", "layer 0", "cuDNN")));
}

TEST_F(ScarceMemory, OfTheComputerIsRefusedUpFrontThoughTheCardHasRoom) {
  constexpr Bytes vast = Bytes{1} << 50;
  project.write("net.cfg", fmt::format("[net]\nwidth=1000\nheight=1000\nchannels=3\n[connected]\noutput={}\n[softmax]",
                                       total_host_memory() / (Bytes{3} * 1000 * 1000 * 4)));
  model = read_model(project.model(), {});
  hardships.free = vast;
  Job job = job_within(vast);
  EXPECT_FALSE(job.forecast().host_fits);
  EXPECT_THAT(message_of<DoesNotFit>([&] { job.start(); }),
              AllOf(HasSubstr("the computer's own memory"), HasSubstr("net.cfg:5")));
}

class PinnedMemory : public OnEachDevice {};
RUN_ON_EACH_DEVICE(PinnedMemory);

TEST_P(PinnedMemory, ThatIsRefusedIsCalledSoAndLeavesTheCardUsable) {
  if (GetParam() == "cpu") GTEST_SKIP() << "the CPU pins nothing";
  const std::unique_ptr<Backend> backend = open_backend(GetParam(), {});
  EXPECT_THAT(message_of<NoPinnedMemory>([&] { backend->allocate_pinned(Bytes{1} << 50); }), HasSubstr("pin"));
  EXPECT_EQ(train(Project("yolo-mse").request(), repeatable_on(GetParam())).iterations, 3);
}

TEST(LoaderPlan, GivesUpTheCacheAndThenThreads) {
  const LoaderPlan most = {8, gibibyte};
  EXPECT_THAT(plan_loader(4 * gibibyte, mebibyte, most), FieldsAre(8, gibibyte));
  EXPECT_THAT(plan_loader(200 * mebibyte, mebibyte, most), FieldsAre(8, 52 * mebibyte));
  EXPECT_THAT(plan_loader(36 * mebibyte, mebibyte, most), FieldsAre(3, 0));
  EXPECT_THAT(plan_loader(6 * mebibyte, mebibyte, most), FieldsAre(1, 0));
  EXPECT_THAT(message_of<DoesNotFit>([&] { plan_loader(5 * mebibyte, mebibyte, most); }), HasSubstr("largest image"));
}

}  // namespace
}  // namespace snugnet::testing
