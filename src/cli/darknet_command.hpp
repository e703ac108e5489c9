#pragma once

// What Darknet's commands have in common.

#include "cli/command.hpp"
#include "train/protected_files.hpp"

namespace snugnet::cli {

CLI::App& add_darknet_command(Program& program, CLI::App& parent, const std::string& name, const std::string& help,
                              const std::function<void()>& action);

/// With --json the lines are left out, and the result is printed as for Snugnet's own commands.
void print_lines(const Program& program, const std::string& lines);

void check_task(const Program& program, const Path& model, bool detector);

/// Every file on the command line, those that a .data file among them names, and standard input.
ProtectedFiles inputs_of(const Program& program);

/// `detector test`, `detect` and `classifier predict`.
void add_prediction(Program& program, CLI::App& parent, const std::string& name, const std::string& help);
/// `detector demo`.
void add_demo(Program& program, CLI::App& detector);
/// `detector valid`.
void add_valid(Program& program, CLI::App& detector);

}  // namespace snugnet::cli
