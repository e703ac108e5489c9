#pragma once

#include <CLI/CLI.hpp>

namespace snugnet::cli {

/// Ends the help of the program and of each of its commands with examples.
void add_examples(CLI::App& app);

}  // namespace snugnet::cli
