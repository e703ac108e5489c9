#include <cstdio>
#include <cstdlib>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/completion.hpp"
#include "cli/examples.hpp"
#include "cli/ranks.hpp"
#include "video/address.hpp"

namespace snugnet::cli {
namespace {

/// Offers the command or option that a stray word may stand for, such as Darknet's `-clear`.
std::string suggestion(const CLI::App& parsed) {
  std::vector<std::string> names;
  for (const CLI::App* command : parsed.get_subcommands({})) names.push_back(command->get_name());
  for (const CLI::Option* option : parsed.get_options()) {
    if (option->nonpositional()) names.push_back(option->get_name());
  }
  for (const std::string& word : parsed.remaining()) {
    const auto nearest = nearest_word(word, std::vector<std::string_view>(names.begin(), names.end()));
    if (nearest) return "Did you mean " + std::string(*nearest) + "? ";
  }
  return "";
}

/// `help train` and `version`, as other programs spell them.
void turn_words_into_flags(std::vector<std::string>& arguments) {
  if (arguments.empty() || !is_among(arguments.front(), "help version")) return;
  arguments.push_back("--" + arguments.front());
  arguments.erase(arguments.begin());
}

int fail(Program& program, ExitCode code, const std::string& cause) {
  const std::string message = video::without_secrets_in(cause);  // a stream's URL may stand in any argument's place
  if (leave_failure_to_launcher(code, message)) return code;
  program.console.say("error: " + message);
  if (program.json) std::fputs(printable(failure_as_json(message, code)).c_str(), stdout);
  return code;
}

int run(int count, char** words) {
  Program program;
  CLI::App& app = program.app;
  program.options.warn = [&program](const std::string& warning) { program.console.say("warning: " + warning); };
  program.options.note = [&program](const std::string& note) { program.console.say(note); };
  // Known before parsing, so that a fault in the arguments is reported as JSON too.
  program.json = std::find(words, words + count, std::string_view("--json")) != words + count;
  app.set_version_flag("--version", "snugnet " SNUGNET_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit codes: 0 done, 1 failed, 2 bad input or usage, 3 does not fit.");
  add_planning_commands(program);
  add_running_commands(program);
  add_export_command(program);
  add_checking_commands(program);
  add_darknet_commands(program);
  add_completion_command(program);
  add_examples(app);

  try {
    std::vector<std::string> arguments(words + 1, words + count);
    turn_words_into_flags(arguments);
    program.flags.take_from(arguments);
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
    if (app.get_subcommands().empty()) return fail(program, bad_input, "no command was given\n\n" + app.help());
    return program.exit_code;
  } catch (const CLI::Success& answer) {
    return app.exit(answer);
  } catch (const CLI::ParseError& error) {
    const CLI::App* parsed = &app;
    std::string command;
    while (!parsed->get_subcommands().empty()) {
      parsed = parsed->get_subcommands().front();
      command += parsed->get_name() + " ";
    }
    const std::string hint = suggestion(*parsed);
    return fail(program, bad_input, error.what() + ("\n  " + hint + "See `snugnet " + command + "--help`."));
  } catch (const InputError& error) {
    return fail(program, bad_input, error.what());
  } catch (const DoesNotFit& error) {
    return fail(program, does_not_fit, error.what());
  } catch (const std::bad_alloc&) {
    return fail(program, does_not_fit,
                "the computer's own memory ran out\n  Lower --host-memory, or close other programs.");
  } catch (const std::exception& error) {
    return fail(program, failed, error.what());
  }
}

}  // namespace
}  // namespace snugnet::cli

int main(int count, char** words) {
  // By default OpenMP's idle threads spin for milliseconds, which slows training manyfold once another thread wants
  // their core. It reads this as the CPU backend loads.
  if (std::getenv("OMP_WAIT_POLICY") == nullptr) setenv("GOMP_SPINCOUNT", "2000", 0);
  try {
    return snugnet::cli::run(count, words);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return snugnet::cli::failed;
  }
}
