#pragma once

#include "base/bytes.hpp"

namespace snugnet {

/// The memory that this process could take without swapping, within its container's limit if it has one.
Bytes available_host_memory();

}  // namespace snugnet
