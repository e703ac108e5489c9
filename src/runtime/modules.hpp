#pragma once

// The parts of Snugnet that are loaded at run time, so that the rest starts without the libraries that they need.

#include "base/file.hpp"

namespace snugnet {

/// The file of a module such as "cuda". If there is none, the place where it was first looked for.
Path module_path(const std::string& name);

}  // namespace snugnet
