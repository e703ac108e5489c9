// A run that is stopped or killed, and resumed, ends as if it had never been.

#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "api/command_line.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "maths/random.hpp"
#include "support/devices.hpp"

namespace snugnet::testing {
namespace {

using ::testing::HasSubstr;

class Resuming : public OnEachDevice {
 protected:
  /// Stops every five iterations or so. Every other stretch runs at the floor, and only the first is told the seed.
  static void expect_the_same_after_stops(const Project& project, Options options) {
    options.overrides.emplace_back("max_batches", "24");
    options.seed = 5;
    TrainRequest request = project.request();
    const std::string unbroken = project.read(train(request, options).weights);
    const std::string unbroken_state = project.read("out/net_last.state");
    remove_all(project / "out");

    request.resume = true;
    int64_t count = 0;
    request.on_iteration = [&](const Progress&) { ++count; };
    request.should_stop = [&] { return count >= 4; };
    const int64_t floor = plan(project.model(), options).floor_bytes;
    int stretches = 0;
    for (bool stopped = true; stopped; ++stretches, count = 0) {
      options.memory = stretches % 2 == 0 ? std::nullopt : std::optional(floor);
      stopped = train(request, options).stopped;
      options.seed.reset();
    }
    EXPECT_EQ(stretches, 5);
    EXPECT_TRUE(project.read(project.checkpoint("final")) == unbroken);
    EXPECT_TRUE(project.read("out/net_last.state") == unbroken_state);
  }
};
RUN_ON_EACH_DEVICE(Resuming);

TEST_P(Resuming, GivesTheSameBytesWithRandomSizesAndAThaw) {
  const Project project(20, 0);
  project.edit("net.cfg", "filters=16", "filters=16\nstopbackward=12");
  expect_the_same_after_stops(
      project,
      repeatable_on(GetParam(), {{"random", "1"}, {"resize_step", "8"}, {"mosaic", "1"}, {"subdivisions", "2"}}));
}

TEST_P(Resuming, GivesTheSameBytesUnderEachOptimiserAndPrecision) {
  for (const auto& [model, key, precision] : {std::tuple("gates-gaussian", "adam", "fp16"),
                                              {"classifier", "adagrad", "fp32"},
                                              {"batchnorm-ciou", "flip", "bf16"},
                                              {"region", "flip", "fp16"}}) {
    if (precision == std::string_view("bf16") && !has(DataType::bf16)) continue;
    SCOPED_TRACE(model);
    Options options = repeatable_on(GetParam(), {{key, "1"}, {"ema_alpha", "0.9"}, {"learning_rate", "0.0001"}});
    options.precision = precision;
    expect_the_same_after_stops(Project(model), options);
  }
}

/// Runs the program in the background.
class Interrupting : public CommandLine {
 protected:
  Interrupting() { shapes.edit("net.data", "backup", "savelast=3\nsaveweights=50\nbackup"); }

  /// `pipeline` follows the command. The result leads a group of processes.
  pid_t start(int64_t iterations, const std::string& command = "train", const std::string& pipeline = "") const {
    std::string line = fmt::format(
        "cd '{}' && exec '{}' {} net.data net.cfg --device cpu --deterministic --resume --out out --set adam=1 "
        "--set max_batches={} 2>stderr {} >stdout",
        shapes.path().string(), (build_folder() / "snugnet").string(), command, iterations, pipeline);
    std::string shell = "sh";
    std::string flag = "-c";
    const std::array<char*, 4> words = {shell.data(), flag.data(), line.data(), nullptr};
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);  // the tests may run under nohup
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    pid_t process = 0;
    const int failure = posix_spawn(&process, "/bin/sh", nullptr, &attributes, words.data(), environ);
    posix_spawnattr_destroy(&attributes);
    ensure(failure == 0, "a shell can be started");
    return process;
  }

  /// -1 after a signal.
  static int exit_code_of(pid_t process) {
    int status = 0;
    waitpid(process, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  static void sleep_for(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

  static bool soon(const std::function<bool()>& holds) {
    for (const Stopwatch waited; waited.seconds() < 60 && !holds();) sleep_for(0.005);
    return holds();
  }

  bool says(std::string_view words) const {
    return exists(shapes / "stderr") && shapes.read("stderr").find(words) != std::string::npos;
  }

  Project shapes{40, 8};
};

/// SNUGNET_KILLS asks for more than the few that keep this quick.
TEST_F(Interrupting, KillsAtAnyMomentChangeNoByte) {
  const char* const wanted = std::getenv("SNUGNET_KILLS");
  const int64_t kills = parse_integer(wanted != nullptr ? wanted : "6").value();
  const int64_t iterations = 25 * kills;
  const Stopwatch unbroken;
  ASSERT_EQ(exit_code_of(start(iterations)), 0);
  const double seconds = unbroken.seconds();
  rename(shapes / "out", shapes / "unbroken");

  Random random(1, Draw::generated_data);
  int64_t killed = 0;
  while (killed < kills) {
    const pid_t process = start(iterations);
    sleep_for(random.uniform() * 1.5 * seconds / static_cast<double>(kills));
    kill(process, SIGKILL);
    const int exit_code = exit_code_of(process);
    if (exit_code == 0) break;
    ASSERT_EQ(exit_code, -1) << shapes.read("stderr");
    ++killed;
  }
  RecordProperty("kills", std::to_string(killed));
  EXPECT_GT(killed, 0);
  ASSERT_EQ(exit_code_of(start(iterations)), 0) << shapes.read("stderr");
  ASSERT_EQ(shapes.files_in("out"), shapes.files_in("unbroken"));
  for (const std::string& name : shapes.files_in("out")) {
    const std::string ours = shapes.read("out/" + name);
    const std::string theirs = shapes.read("unbroken/" + name);
    if (name.ends_with(".jsonl")) {
      EXPECT_EQ(std::ranges::count(ours, '\n'), std::ranges::count(theirs, '\n'));
    } else {
      EXPECT_TRUE(ours == theirs) << name;
    }
  }
}

TEST_F(Interrupting, SigintSigtermAndSighupSaveAndStop) {
  shapes.edit("net.data", "savelast=3\nsaveweights=50", "savelast=100000");
  uint64_t seen = 0;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    remove(shapes / "stderr");
    const pid_t process = start(100000);
    EXPECT_TRUE(soon([&] { return says(" loss "); }));
    kill(process, signal);
    kill(process, signal);  // as `timeout` does
    EXPECT_EQ(exit_code_of(process), 128 + signal);
    EXPECT_THAT(shapes.read("stdout"), HasSubstr("--resume goes on from here"));
    EXPECT_GT(shapes.weights("out/net_last.weights").images_seen, seen);
    seen = shapes.weights("out/net_last.weights").images_seen;
    EXPECT_FALSE(exists(shapes.checkpoint("final")));
  }
}

TEST_F(Interrupting, CtrlCSavesThoughItEndsTheReaderToo) {
  shapes.edit("net.data", "savelast=3\nsaveweights=50", "savelast=100000");
  const pid_t group = start(100000, "detector train", "| cat");
  EXPECT_TRUE(soon([&] { return exists(shapes / "stdout") && !shapes.read("stdout").empty(); }));
  kill(-group, SIGINT);
  exit_code_of(group);
  EXPECT_TRUE(soon([&] { return says("Saving weights to out/net_last.weights"); }));
  EXPECT_TRUE(exists(shapes / "out/net_last.state"));
}

}  // namespace
}  // namespace snugnet::testing
