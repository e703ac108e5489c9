#pragma once

#include "base/bytes.hpp"

namespace snugnet {

/// The memory that this process could take without swapping, within its container's limit if it has one.
Bytes available_host_memory();

/// All the memory of the machine or the container. Unlike what is available, it is the same from run to run.
Bytes total_host_memory();

/// The machine's, whatever the container's limit.
Bytes installed_host_memory();

/// What this process holds now.
Bytes resident_host_memory();

}  // namespace snugnet
