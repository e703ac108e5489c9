// Faults of the driver, the drive and the computer, as the command line reports them.

#include "api/users_project.hpp"
#include "runtime/nvml.hpp"

namespace snugnet::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Machine : public UsersProject {
 protected:
  static bool has_cuda_backend() { return exists(build_folder() / "snugnet-cuda.so"); }

  static std::string old_driver() {
    return fmt::format("CUDA_VISIBLE_DEVICES=0,1 LD_LIBRARY_PATH='{}':$LD_LIBRARY_PATH",
                       (build_folder() / "mock-driver").string());
  }

  static std::string drive_whose_syncs_give(int error) {
    return fmt::format("SYNC_ERRNO={} {}", error, preloading("mock_drive"));
  }

  /// Its status, finding and mend.
  static std::string diagnosis(const Json& result, std::string_view topic) {
    const Json& checks = result.at("checks");
    const auto found = std::ranges::find_if(checks, [&](const Json& check) { return check.at("topic") == topic; });
    return found != checks.end() ? found->dump() : "there is no such check";
  }
};

TEST_F(Machine, TheDoctorTrainsOnEveryDevice) {
  const Outcome outcome = run("doctor --json");
  EXPECT_EQ(outcome.exit_code, 0) << outcome.out;
  const Json result = Json::parse(outcome.out);
  EXPECT_THAT(diagnosis(result, "host memory"), HasSubstr("free of"));
  EXPECT_THAT(diagnosis(result, "cpu step"), says("\"ok\"", "the loss went from"));
  if (installed_driver()) {
    EXPECT_THAT(diagnosis(result, "cuda:0 backend"), says("\"ok\"", "cuDNN"));
    EXPECT_THAT(diagnosis(result, "cuda:0 step"), says("\"ok\"", "the loss went from"));
  } else {
    EXPECT_THAT(diagnosis(result, "driver"), says("no NVIDIA driver", "--gpus all"));
  }
}

TEST_F(Machine, TheDoctorNamesACardWithoutKernelsAndWhoHoldsItsMemory) {
  const Outcome outcome = run("doctor --device cuda:0 --json", old_driver());
  EXPECT_EQ(outcome.exit_code, 1);
  const Json result = Json::parse(outcome.out);
  EXPECT_THAT(diagnosis(result, "driver"), says("440.33", "10.2"));
  if (std::ranges::any_of(cards(),
                          [](const CardInfo& card) { return card.name == "GTX 1060 6GB" && !card.supported; })) {
    EXPECT_THAT(diagnosis(result, "cuda:0"), says("failed", "GTX 1060", "CUDA 12"));
  } else {  // a build with CUDA 12
    EXPECT_THAT(diagnosis(result, "cuda:0"), says("\"ok\"", "GTX 1060"));
  }
  EXPECT_THAT(diagnosis(result, "cuda:0 memory"), says("5,000 MiB free", "(process ", "1,100 MiB"));
}

TEST_F(Machine, CardsAreNumberedAsCudaNumbersThemAndNotAsNvmlDoes) {
  const std::string mixed = "MOCK_CUDA_DEVICE=fastest " + old_driver();
  const Json forecast = Json::parse(run("plan net.cfg --framework darknet --json", mixed).out);
  EXPECT_THAT(forecast.at("device_name").get<std::string>(), HasSubstr("In No Catalogue"));
  EXPECT_EQ(forecast.at("budget_bytes"), 20000 * mebibyte);
  const Json result = Json::parse(run("doctor --device cuda:0 --json", mixed).out);
  EXPECT_THAT(diagnosis(result, "cuda:0"), says("In No Catalogue", "8.9"));
  EXPECT_THAT(diagnosis(result, "cuda:0 memory"), says("20,000 MiB free"));
}

TEST_F(Machine, AJetsonIsFoundThoughNvmlHasNoFiguresForIt) {
  const std::string jetson = "MOCK_CUDA_DEVICE=jetson " + old_driver();
  EXPECT_EQ(Json::parse(run("plan net.cfg --framework darknet --json", jetson).out).at("device_name"), "Orin");
  EXPECT_THAT(diagnosis(Json::parse(run("doctor --device cuda:0 --json", jetson).out), "cuda:0 memory"),
              says("shares the host's"));
}

TEST_F(Machine, ADriverThatIsTooOldIsCalledSo) {
  if (!has_cuda_backend()) GTEST_SKIP() << "needs the CUDA backend";
  const Outcome outcome = run("train net.data net.cfg --device cuda:1", old_driver());
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, AllOf(says("driver supports CUDA 10.2", "Update the driver"), Not(HasSubstr("memory"))));
  EXPECT_THAT(run("doctor --device cuda:1", old_driver()).out, says("failed", "Update the driver"));
}

TEST_F(Machine, AMissingDriverIsCalledSo) {
  if (!has_cuda_backend() || installed_driver()) GTEST_SKIP() << "needs the CUDA backend, and no driver";
  const Outcome outcome = run("train net.data net.cfg --device cuda");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, AllOf(says("no NVIDIA driver", "--device cpu"), Not(HasSubstr("memory"))));
}

TEST_F(Machine, ADriveWithoutLocksOrSyncsServesWithAWarning) {
  const std::string clean = trained();
  const Outcome outcome =
      run("train net.data net.cfg --device cpu --deterministic --out out", drive_whose_syncs_give(ENOTSUP));
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.err, says("warning", "lock"));
  EXPECT_TRUE(project.read("out/net_final.weights") == clean);
}

TEST_F(Machine, AFullDiskIsCalledSoAndTheRunGoesOnOnceThereIsRoom) {
  const std::string unbroken = trained("--set max_batches=6 --out unbroken");
  trained();
  const std::string last = project.read("net_last.weights");
  const Outcome outcome =
      run("train net.data net.cfg --device cpu --resume --set max_batches=6", drive_whose_syncs_give(ENOSPC));
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, says("cannot write", "No space left", "still whole"));
  EXPECT_TRUE(project.read("net_last.weights") == last);
  EXPECT_TRUE(trained("--resume --set max_batches=6") == unbroken);
}

}  // namespace
}  // namespace snugnet::testing
