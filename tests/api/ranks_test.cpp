// Several ranks under mpirun, against one process.

#include <csignal>

#include "api/built_in_data.hpp"
#include "api/command_line.hpp"
#include "base/bytes.hpp"
#include "support/devices.hpp"

namespace snugnet::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// Open MPI never frees some of what it takes.
constexpr std::string_view environment = "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0";

Path program() { return std::filesystem::read_symlink("/proc/self/exe").replace_filename("snugnet"); }

bool has_mpi() { return exists(program().replace_filename("snugnet-mpi.so")); }

std::string command(std::string_view words) {
  return fmt::format("env {} '{}' {}", environment, program().string(), words);
}

/// By variables, because Open MPI 4 and 5 and MPICH each refuse some of the others' flags.
constexpr std::string_view mpirun =
    "env OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 "
    "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe mpirun --bind-to none";

std::string under_mpirun(int ranks, std::string_view words) {
  return fmt::format("{} -n {} {}", mpirun, ranks, command(words));
}

class RankedProject : public Project {
 public:
  RankedProject() : Project(16, 4) {}

  Json json_of(const std::string& line) const {
    const Outcome outcome = shell(line + " --json");
    EXPECT_EQ(outcome.exit_code, 0) << line << "\n" << outcome.err;
    return Json::parse(outcome.out);
  }

  /// Of the weights in two folders, against how far training has moved them from those in `start`.
  double difference(const Path& one, const Path& other) const {
    const auto trained = [&](const Path& folder) {
      std::vector<float> values;
      const Weights all = weights(folder / "net_final.weights");
      for (size_t index = 0; const Parameter& parameter : network().parameters) {
        const std::vector<float>& own = all.values[index++];
        if (!parameter.is_statistic()) values.insert(values.end(), own.begin(), own.end());
      }
      return values;
    };
    const auto distance = [](const std::vector<float>& from, const std::vector<float>& to) {
      double squares = 0;
      for (size_t index = 0; index < from.size(); ++index) squares += std::pow(from[index] - to[index], 2);
      return std::sqrt(squares);
    };
    json_of(command(
        "train net.data net.cfg --device cpu --deterministic --set max_batches=1 --set learning_rate=0 --out start"));
    return distance(trained(one), trained(other)) / distance(trained(one), trained("start"));
  }
};

class Ranks : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!has_mpi()) GTEST_SKIP() << "needs a build with MPI";
  }

  void expect_as_one_process(int ranks, const std::string& options, double tolerance) const {
    const std::string words = train + options + " --out ";
    const Json alone = project.json_of(command(words + "alone"));
    const Json shared = project.json_of(under_mpirun(ranks, words + "shared"));
    EXPECT_EQ(shared.at("ranks"), ranks);
    EXPECT_NEAR(shared.at("loss").get<double>() / alone.at("loss").get<double>(), 1, tolerance);
    EXPECT_EQ(shared.at("skipped_updates"), alone.at("skipped_updates"));
    const double difference = project.difference("alone", "shared");
    fmt::print("{} ranks {}: the weights differ by {:.1e} of their change\n", ranks, options, difference);
    EXPECT_LT(difference, tolerance);
  }

  /// Starts a long run through `wrapper`, and runs `then` once it has saved. That may use the process ids
  /// $run, $mpirun and $ranks. MPICH has a proxy between the last two.
  Outcome interrupted(std::string_view then, std::string_view wrapper = "") const {
    project.edit("net.data", "backup", "savelast=5\nbackup");
    return project.shell(fmt::format(
        "{} {} & run=$!; while [ ! -e out/net_last.state ] && kill -0 $run; do sleep 0.02; done; "
        "mpirun=$(pgrep -P $run); ranks=$(pgrep -d' ' -x snugnet -P $mpirun,$(pgrep -d, -P $mpirun)); {}; wait $run",
        wrapper, command(train + "--gpus 0,1 --out out --json --set max_batches=1000000"), then));
  }

  RankedProject project;
  std::string train =
      "train net.data net.cfg --device cpu --deterministic --set batch=8 --set subdivisions=4 --set burn_in=0 ";
};

TEST_F(Ranks, TwoMatchOneProcess) { expect_as_one_process(2, "--set max_batches=5", 1e-4); }

TEST_F(Ranks, FourMatchOneProcess) { expect_as_one_process(4, "--set max_batches=5", 1e-4); }

TEST_F(Ranks, MatchItOnABuiltInModelWithTheBatchThatTheyPrint) {
  ColouredBlocks{}.write_boxes(project / "boxes");
  const std::string words =
      "train boxes --from-scratch --device cpu --deterministic --set backbone=mobilenetv3_small_100 --set neck=16 "
      "--set width=64 --set max_batches=3 ";
  const Json shared = project.json_of("OMP_NUM_THREADS=1 " + under_mpirun(2, words + "--out shared"));
  const std::string said = project.read("stderr");
  ASSERT_THAT(said, ::testing::ContainsRegex(" batch=[0-9]+ subdivisions=2 "));
  const int batch = std::stoi(said.substr(said.find(" batch=") + 7));
  const Json alone = project.json_of(
      "OMP_NUM_THREADS=1 " + command(fmt::format("{} --set batch={} --set subdivisions=2 --out alone", words, batch)));
  EXPECT_EQ(shared.at("ranks"), 2);
  for (const char* key : {"first_loss", "loss"})
    EXPECT_NEAR(shared.at(key).get<double>() / alone.at(key).get<double>(), 1, 1e-4) << key;
}

TEST_F(Ranks, MatchItUnderAdamAndAMovingAverage) {
  expect_as_one_process(2, "--set max_batches=5 --set adam=1 --set eps=0.001 --set ema_alpha=0.9", 1e-4);
}

TEST_F(Ranks, MatchItWithRandomSizesAndAThaw) {
  project.edit("net.cfg", "activation=leaky", "activation=leaky\nstopbackward=3");
  expect_as_one_process(2, "--set max_batches=5 --set random=1", 1e-4);
}

TEST_F(Ranks, MatchItUnderALossScale) { expect_as_one_process(2, "--set max_batches=2 --precision fp16", 1e-2); }

TEST_F(Ranks, MatchItOnAFolderWithItsHoldOutAndAnchors) {
  const std::string words =
      "train set net.cfg --device cpu --deterministic --set subdivisions=2 --set burn_in=0 --set anchors=auto ";
  project.shell("mkdir set && cp images/train-* set");
  project.json_of(under_mpirun(2, words + "--set max_batches=2 --out shared"));
  project.json_of(command(words + "--set max_batches=2 --out alone"));
  project.shell("cp images/train-0.png set/more.png && cp images/train-0.txt set/more.txt");
  const std::string resume = words + "--set max_batches=3 --resume --out ";
  EXPECT_NEAR(project.json_of(under_mpirun(2, resume + "shared")).at("loss"),
              project.json_of(command(resume + "alone")).at("loss"), 1e-2);
}

TEST_F(Ranks, AverageTheirRollingStatistics) {
  // One process weighs its later mini-batch a little more.
  const std::string words = train + "--set subdivisions=2 --set max_batches=1 --out ";
  project.json_of(command(words + "alone"));
  project.json_of(under_mpirun(2, words + "shared"));
  const ParameterId mean = project.id("layers.0.batch_norm.running_mean");
  const std::vector<float> alone = project.weights("alone/net_final.weights").values[mean];
  const std::vector<float> shared = project.weights("shared/net_final.weights").values[mean];
  ASSERT_FALSE(alone.empty());
  for (size_t channel = 0; channel < alone.size(); ++channel)
    EXPECT_NEAR(shared[channel], alone[channel], 0.005 * std::abs(alone[channel]) + 2e-5);
}

TEST_F(Ranks, ResumeToTheSameBytesAndTakeOverFromOneProcess) {
  train += "--set policy=constant ";  // or the rate would depend on max_batches
  project.json_of(under_mpirun(2, train + "--set max_batches=6 --out unbroken"));
  project.json_of(under_mpirun(2, train + "--set max_batches=3 --out resumed"));
  project.json_of(under_mpirun(2, train + "--set max_batches=6 --out resumed --resume"));
  for (const Path name : {"net_final.weights", "net_last.state"})
    EXPECT_TRUE(project.read("resumed" / name) == project.read("unbroken" / name)) << name;

  project.json_of(command(train + "--set max_batches=3 --out mixed"));
  project.json_of(under_mpirun(2, train + "--set max_batches=6 --out mixed --resume"));
  EXPECT_LT(project.difference("unbroken", "mixed"), 1e-4);
}

TEST_F(Ranks, AreStartedByDarknetsFlagWithoutAWordFromTheUser) {
  const Outcome outcome = project.shell(
      "CUDA_VISIBLE_DEVICES= " +
      command("detector train net.data net.cfg -gpus 0,1 --set subdivisions=2 --set max_batches=2 --out out"));
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.err, says("first of 2 ranks", "If you lowered learning_rate"));
  EXPECT_EQ(outcome.out.find("Trained to iteration 2"), outcome.out.rfind("Trained to"));
  EXPECT_TRUE(exists(project.checkpoint("final")));
}

TEST_F(Ranks, GiveWayToOneProcessWhereThereIsNoMpirun) {
  const Outcome outcome =
      project.shell("env PATH=. /usr/bin/" + command(train + "--gpus 0,1 --set max_batches=2 --out out"));
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.err, says("GPU 0 alone", "mpirun is not on the PATH"));
}

TEST_F(Ranks, GiveWayToOneProcessWhereMpirunIsAnotherMakers) {
  project.write("mpirun", "#!/bin/sh\necho 'Platform MPI 9.1'\n");
  const Outcome outcome = project.shell("chmod +x mpirun; env PATH=. /usr/bin/" +
                                        command(train + "--gpus 0,1 --set max_batches=2 --out out"));
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.err, says("GPU 0 alone", "./mpirun is not from"));
}

TEST_F(Ranks, ThatAnotherMakersLauncherStartedAreRefused) {
  // Each sets the variables of the MPI that this build does not use.
  const bool has_open_mpi = project.shell("mpirun --version").out.find("Open MPI") != std::string::npos;
  const std::string told = has_open_mpi ? "PMI_RANK=1 PMI_SIZE=2 " : "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 ";
  const Outcome outcome = project.shell(told + command(train + "--set max_batches=2 --out out"));
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, says("2 ranks were started, but not by the launcher", has_open_mpi ? "Open MPI" : "MPICH"));
  EXPECT_FALSE(exists(project.checkpoint("final")));
}

TEST_F(Ranks, AreStartedByALoneTaskOfSlurm) {
  const std::string words = train + "--gpus 0,1 --set max_batches=1 --out out";
  EXPECT_EQ(project.json_of("PMI_RANK=0 PMI_SIZE=1 " + command(words)).at("ranks"), 2);
}

TEST_F(Ranks, ThatDoNotDivideTheSubdivisionsAreRefusedOnceWithSettingsThatWork) {
  const Outcome outcome = project.shell(command(train + "--gpus 0,1,2,3 --set subdivisions=2 --json"));
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(Json::parse(outcome.out).at("error").get<std::string>(),
              says("4 ranks cannot share subdivisions=2", "--set subdivisions=4 keeps the batch",
                   "--set batch=16 --set subdivisions=4", "With 2 GPUs"));
}

TEST_F(Ranks, RaiseTheSubdivisionsIfAsked) {
  const Json result = project.json_of(
      under_mpirun(2, "detector " + train + "--set subdivisions=1 --set subdivisions=auto --set max_batches=1"));
  EXPECT_EQ(result.at("ranks"), 2);
  EXPECT_THAT(project.read("stderr"), HasSubstr("subdivisions=2 is the least"));
}

TEST_F(Ranks, AllTakeTheSubdivisionsThatTheTightestNeeds) {
  const std::string settings = "net.cfg --device cpu --deterministic --set batch=8 --set max_batches=2 ";
  const Json leanest = project.json_of(command("plan " + settings + "--set subdivisions=8"));
  const std::string roomy = "train net.data " + settings + "--set subdivisions=1 --set subdivisions=auto --out out";
  const std::string tight = roomy + " --memory " + leanest.at("floor_bytes").dump();
  for (const auto& [first, second] : {std::pair(roomy, tight), {tight, roomy}}) {
    const Outcome outcome = project.shell(under_mpirun(1, first) + " : -n 1 " + command(second));
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("subdivisions=8 is the least"));
  }
}

TEST_F(Ranks, RaiseTheSubdivisionsOfAModelThatComesThroughAPipe) {
  const std::string piped = command(
      "train net.data /dev/stdin --device cpu --set batch=8 --set max_batches=2 --set subdivisions=1 "
      "--set subdivisions=auto --out out");
  project.write("rank.sh", "cat net.cfg | " + piped);
  const Outcome outcome = project.shell(fmt::format("{} -n 2 sh rank.sh", mpirun));
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("subdivisions=2 is the least"));
}

TEST_F(Ranks, AgreeOnTheSubdivisionsOfAModelThatComesThroughAPipe) {
  const std::string settings = " --device cpu --deterministic --set batch=8 --set max_batches=2 ";
  const Json leanest = project.json_of(command("plan net.cfg" + settings + "--set subdivisions=8"));
  const std::string piped =
      "train net.data /dev/stdin" + settings + "--set subdivisions=1 --set subdivisions=auto --out out";
  project.write("roomy.sh", "cat net.cfg | " + command(piped));
  project.write("tight.sh", "cat net.cfg | " + command(piped + " --memory " + leanest.at("floor_bytes").dump()));
  const Outcome outcome = project.shell(fmt::format("{} -n 1 sh roomy.sh : -n 1 sh tight.sh", mpirun));
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("subdivisions=8 is the least"));
}

TEST_F(Ranks, ThatAllFailGiveOneMessage) {
  const Outcome outcome = project.shell(command(train + "--gpus 0,1 --precision fp8 --json"));
  EXPECT_EQ(Json::parse(outcome.out).at("exit_code"), 2);
  EXPECT_EQ(outcome.err.find("'fp8' is not"), outcome.err.rfind("'fp8'"));
}

TEST_F(Ranks, WithOtherSettingsAreRefused) {
  const Outcome outcome = project.shell(under_mpirun(1, train + "--set max_batches=3") + " : -n 1 " +
                                        command(train + "--set max_batches=3 --set adam=1"));
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("rank 1 has another model, schedule or training set"));
}

TEST_F(Ranks, SaveAndStopOnASignal) {
  const Outcome outcome = interrupted("kill -TERM $run");
  EXPECT_EQ(outcome.exit_code, 128 + SIGTERM) << outcome.err;
  const Json result = Json::parse(outcome.out);
  EXPECT_EQ(result.at("stopped"), true);
  EXPECT_THAT(outcome.err, Not(HasSubstr("-----"))) << "a banner of mpirun's";
  EXPECT_EQ(project.weights(project.checkpoint("last")).images_seen, 8 * result.at("iterations").get<uint64_t>());
}

TEST_F(Ranks, StopWhateverSignalsTheirLauncherInheritsBlockedOrIgnored) {
  const Outcome outcome = interrupted("kill -TERM $run", "env --block-signal=USR1 --ignore-signal=CHLD");
  EXPECT_EQ(outcome.exit_code, 128 + SIGTERM) << outcome.err;
  EXPECT_EQ(Json::parse(outcome.out).at("stopped"), true);
}

TEST_F(Ranks, StopThoughMpirunPassesNoSignalOn) {
  const Outcome outcome = interrupted("kill -TERM $run", "env OMPI_MCA_ess_base_forward_signals=none");
  EXPECT_EQ(outcome.exit_code, 128 + SIGTERM) << outcome.err;
  EXPECT_EQ(Json::parse(outcome.out).at("stopped"), true);
}

TEST_F(Ranks, TakeTheirTimeToSaveWhenEveryProcessIsSignalled) {
  const Outcome outcome = interrupted("kill -STOP $ranks; kill -TERM $run $mpirun $ranks; sleep 3; kill -CONT $ranks");
  EXPECT_EQ(outcome.exit_code, 128 + SIGTERM) << outcome.err;
  EXPECT_EQ(Json::parse(outcome.out).at("stopped"), true);
}

TEST_F(Ranks, EndWithTheirLauncher) {
  const Outcome outcome = interrupted(
      "[ -n \"$ranks\" ] || exit; kill -KILL $run; "
      "for try in $(seq 200); do ps -o state= -p \"$ranks\" | grep -qv Z || { echo gone; break; }; sleep 0.1; done");
  EXPECT_THAT(outcome.out, HasSubstr("gone"));
}

TEST_F(Ranks, EndWithTheCheckpointWholeWhenOneDies) {
  const Outcome outcome = interrupted("kill -KILL ${ranks##* }");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, says("a rank was ended by signal 9", "--resume"));
  const uint64_t saved = project.weights(project.checkpoint("last")).images_seen / 8;
  project.json_of(command(train + fmt::format("--gpus 0,1 --out out --resume --set max_batches={}", saved + 1)));
  EXPECT_THAT(project.read("stderr"), HasSubstr("and the optimiser's state"));
}

class OneRank : public OnEachDevice {};
RUN_ON_EACH_DEVICE(OneRank);

TEST_P(OneRank, GivesTheBytesOfALoneProcessWithinItsBudget) {
  if (!has_mpi()) GTEST_SKIP() << "needs a build with MPI";
  const RankedProject project;
  const std::string words =
      "train net.data net.cfg --deterministic --memory 2GiB --set max_batches=5 --set subdivisions=2 --device " +
      GetParam();
  project.json_of(command(words + " --out alone"));
  const Json result = project.json_of(under_mpirun(1, words + " --out shared"));
  EXPECT_THAT(project.read("stderr"), Not(HasSubstr("planning again")));
  EXPECT_LE(result.at("device_bytes"), 2 * gibibyte);
  EXPECT_TRUE(project.read("alone/net_final.weights") == project.read("shared/net_final.weights"));
}

TEST_F(CommandLine, PlanSaysWhatMoreCardsWouldBuy) {
  const std::string plan = "plan net.cfg --card h100 --set batch=8 --set subdivisions=";
  EXPECT_THAT(run(plan + "8").out, HasSubstr("up to 2, 4 or 8 times as fast on as many cards, but needs no less"));
  EXPECT_THAT(run(plan + "1").out, HasSubstr("each needs a mini-batch, and here subdivisions=1"));
  EXPECT_THAT(run(plan + "8 --gpus 0,1 --framework snugnet").out, HasSubstr("takes 4 of the 8 mini-batches"));
  const Json one = Json::parse(run(plan + "8 --json").out);
  const Json two = Json::parse(run(plan + "8 --json --gpus 0,1").out);
  EXPECT_EQ(two.at("allocated_bytes"), one.at("allocated_bytes"));
  EXPECT_GT(two.at("device_bytes"), one.at("device_bytes"));
  EXPECT_THAT(failure_of("plan net.cfg --gpus 0,0", 2), HasSubstr("different GPUs"));
}

}  // namespace
}  // namespace snugnet::testing
