#pragma once

#include "cli/command.hpp"

namespace snugnet::cli {

/// `completion SHELL`, whose scripts are made from the program's own commands and options.
void add_completion_command(Program& program);

}  // namespace snugnet::cli
