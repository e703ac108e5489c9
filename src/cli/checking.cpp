#include "cli/command.hpp"

namespace snugnet::cli {
namespace {

void add_check(Program& program) {
  const auto request = std::make_shared<TrainRequest>();
  const auto run = [&program, request] {
    const CheckResult result = check(*request, program.options);
    if (!result.faults.empty()) program.exit_code = result.only_memory_lacks ? does_not_fit : bad_input;
    program.console.clear();
    program.print_result(result);
  };
  CLI::App& command = program.add_command(program.app, "check", "Finds every fault in a project's files", run);
  add_run_inputs(program, command, *request);
  add_built_in_options(command, *request);
  add_card_option(program, command);
}

void add_doctor(Program& program) {
  const auto run = [&program] {
    const DoctorResult result = doctor(program.options);
    if (!result.ok) program.exit_code = failed;
    program.print_result(result);
  };
  CLI::App& command = *program.app.add_subcommand("doctor", "Finds the faults of this machine")->callback(run);
  program.add_device_options(command);
}

}  // namespace

void add_checking_commands(Program& program) {
  add_check(program);
  add_doctor(program);
}

}  // namespace snugnet::cli
