#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/host_memory.hpp"

namespace snugnet {

/// Where a job is to run, and in how much memory, as the user asked. Each field is the option of the same name.
struct JobSettings {
  std::string device = "auto";
  std::optional<std::string> card;
  std::vector<int> gpus;
  std::string precision = "auto";
  bool deterministic = false;
  std::optional<Bytes> memory;
  std::optional<Bytes> host_memory;
  bool auto_subdivisions = false;  // --set subdivisions=auto
  Warn warn = [](const std::string&) {};

  /// For offloaded tensors and cached images together.
  Bytes host_budget() const { return host_memory.value_or(total_host_memory() / 2); }
};

}  // namespace snugnet
