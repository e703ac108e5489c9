#pragma once

// What --device and --precision choose. Each throws InputError for a word that it does not know.

#include <memory>
#include <optional>

#include "job/settings.hpp"
#include "runtime/backend.hpp"

namespace snugnet {

/// Whether one is wired up, be it usable or not.
bool machine_has_gpu();

bool wants_any_device(const JobSettings& settings);
/// Whether the settings insist on the CPU, so that no GPU is of interest.
bool wants_cpu(const JobSettings& settings);
/// Its number. Nothing for the device "cpu".
std::optional<int> chosen_gpu(const JobSettings& settings);

std::unique_ptr<Backend> choose_backend(const JobSettings& settings);
DataType choose_precision(const JobSettings& settings, const Device& device);

}  // namespace snugnet
