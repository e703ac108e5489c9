#pragma once

namespace snugnet::cli {

/// From now on SIGINT, SIGTERM and SIGUSR1 only ask the program to stop. A second Ctrl-C, a second or more later, ends
/// it.
void catch_stop_signals();

/// For a rank that stops when its leader says so.
void ignore_stop_signals();

/// The signal that asked, or 0.
int stop_signal();

}  // namespace snugnet::cli
