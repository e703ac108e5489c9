#pragma once

namespace snugnet::cli {

/// From now on SIGINT and SIGTERM only ask the program to stop. A second Ctrl-C, a second or more later, ends it.
void catch_stop_signals();

/// The signal that asked, or 0.
int stop_signal();

}  // namespace snugnet::cli
