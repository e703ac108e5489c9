#pragma once

// Turns the user's files and options into what the stages take. Not public.

#include <memory>

#include "api/snugnet.hpp"
#include "data/audit.hpp"
#include "formats/model_file.hpp"
#include "graph/weights.hpp"
#include "runtime/backend.hpp"

namespace snugnet {

ModelSource read_model_source(const std::filesystem::path& file, const Options& options);
/// These two refuse a network without a head.
Model parse_model_with_head(const ModelSource& source, const Warn& warn);
Model read_model(const std::filesystem::path& file, const Options& options);

/// One that throws the first fault.
Audit audit_for(const Options& options);

/// subdivisions=auto is left to the planner, and the other overrides to the reader of the file.
bool is_auto_subdivisions(const std::pair<std::string, std::string>& setting);
bool wants_auto_subdivisions(const Options& options);
std::vector<Override> file_overrides(const Options& options);

/// For offloaded tensors and cached images together.
Bytes host_budget(const Options& options);

uint64_t choose_seed(const Options& options);

/// Whether one is wired up, be it usable or not.
bool machine_has_gpu();
bool wants_any_device(const Options& options);
/// Its number. Nothing for the device "cpu".
std::optional<int> chosen_gpu(const Options& options);
std::unique_ptr<Backend> choose_backend(const Options& options);
DataType choose_precision(const Options& options, const Device& device);

}  // namespace snugnet
