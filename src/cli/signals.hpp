#pragma once

namespace snugnet::cli {

/// From now on SIGINT, SIGTERM and SIGUSR1 only ask the program to stop. A second Ctrl-C, a second or more later, ends
/// it. `note` is what the first one prints.
void catch_stop_signals(const char* note = "\nstopping after this iteration, and saving; Ctrl-C again stops at once\n");

/// So does SIGPIPE, silently, as when `head` has read enough.
void stop_on_broken_pipe();

/// For a rank that stops when its leader says so.
void ignore_stop_signals();

/// The signal that asked, or 0.
int stop_signal();

}  // namespace snugnet::cli
