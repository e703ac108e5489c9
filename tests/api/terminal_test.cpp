// What the command does for someone at a terminal: examples, completion and colour.

#include <fcntl.h>

#include "api/command_line.hpp"
#include "base/text.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class Terminal : public CommandLine {
 protected:
  /// The indented lines below a heading of a command's help.
  std::vector<std::string> help_section(const std::string& command, std::string_view heading) const {
    const std::string help = run(command + " --help").out;
    std::vector<std::string> lines;
    bool within = false;
    for (const std::string_view line : split_lines(help)) {
      if (within && line.starts_with("  ") && line[2] != ' ') lines.emplace_back(trim(line));
      within = line == heading || (within && line.starts_with("  "));
    }
    return lines;
  }

  /// With the program itself as "", and commands within commands as "detector train ".
  std::vector<std::string> all_commands() const {
    std::vector<std::string> commands = {""};
    for (size_t index = 0; index < commands.size(); ++index) {
      for (const std::string& line : help_section(commands[index], "Subcommands:"))
        commands.push_back(commands[index] + line.substr(0, line.find_first_of(" ,")) + " ");
    }
    return commands;
  }

  /// What bash offers for the last of these words.
  std::vector<std::string> completions(std::string_view words) const {
    project.write("complete", run("completion bash").out +
                                  fmt::format("COMP_WORDS=(snugnet {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n"
                                              "_snugnet; echo \"${{COMPREPLY[@]}}\"",
                                              words));
    const std::string offered = project.shell("bash complete").out;
    const std::vector<std::string_view> each = split(offered, " \n");
    return {each.begin(), each.end()};
  }

  /// What a terminal is sent, if the stream of this number is one.
  std::string seen_on_terminal(int stream, std::string_view arguments, std::string_view environment = "") const {
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    ensure(terminal >= 0 && unlockpt(terminal) == 0, "a terminal can be opened");
    run(fmt::format("{} {}>{}", arguments, stream, ptsname(terminal)),
        fmt::format("TERM=xterm NO_COLOR= {}", environment));
    std::string seen;
    for (char letter = 0; read(terminal, &letter, 1) == 1;) seen += letter;
    close(terminal);
    return seen;
  }
};

TEST_F(Terminal, EveryCommandHasExamplesThatFailOnlyForWantOfTheirFiles) {
  const std::vector<std::string> commands = all_commands();
  ASSERT_THAT(commands, Contains("detector calc_anchors "));
  std::set<std::string> examples;
  for (const std::string& command : commands) {
    const std::vector<std::string> own = help_section(command, "Examples:");
    EXPECT_THAT(own, Not(IsEmpty())) << command << "has no example in src/cli/examples.cpp";
    examples.insert(own.begin(), own.end());
  }
  for (const std::string& example : examples) {
    const Outcome outcome = run(example.substr(example.find(' ')));
    if (outcome.exit_code == 0) continue;
    EXPECT_THAT(outcome.out + outcome.err, AllOf(ContainsRegex("[Nn]o such file"), Not(HasSubstr("--help"))))
        << example;
  }
}

TEST_F(Terminal, BashCompletesCommandsOptionsAndTheirValues) {
  EXPECT_THAT(completions("pl"), ElementsAre("plan"));
  EXPECT_THAT(completions("detector t"), ElementsAre("train", "test"));
  EXPECT_THAT(completions("detector train net.data --res"), ElementsAre("--resume"));
  EXPECT_THAT(completions("plan --res"), IsEmpty());
  EXPECT_THAT(completions("train --precision f"), ElementsAre("fp32", "fp16"));
  EXPECT_THAT(completions("plan --format ''"), ElementsAre("text", "markdown", "csv"));
  EXPECT_THAT(completions("completion z"), ElementsAre("zsh"));
  EXPECT_THAT(completions("train ''"), IsEmpty()) << "files are left to the shell";
  EXPECT_THAT(run("completion csh").err, HasSubstr("bash, zsh or fish"));
}

TEST_F(Terminal, OnlyATerminalThatWantsColourGetsIt) {
  EXPECT_THAT(seen_on_terminal(2, "plan absent.cfg"), HasSubstr("\033[1;31merror:\033[0m absent.cfg"));
  EXPECT_THAT(seen_on_terminal(1, "plan net.cfg --device cpu"), HasSubstr("\033[1;32mIt fits\033[0m in"));

  const auto plain = AllOf(HasSubstr("absent.cfg"), Not(HasSubstr("\033")));
  EXPECT_THAT(seen_on_terminal(2, "plan absent.cfg", "NO_COLOR=1"), plain);
  EXPECT_THAT(seen_on_terminal(2, "plan absent.cfg", "TERM=dumb"), plain);
  EXPECT_THAT(seen_on_terminal(1, "plan absent.cfg --json"), plain);
  seen_on_terminal(1, "plan absent.cfg");
  EXPECT_THAT(project.read("stderr"), plain);
}

}  // namespace
}  // namespace snugnet::testing
