#include <fmt/core.h>

#include <algorithm>

#include "api/inputs.hpp"
#include "base/text.hpp"
#include "forecast/comparison.hpp"
#include "forecast/darknet_job.hpp"
#include "job/devices.hpp"
#include "job/fitting.hpp"

namespace snugnet {
namespace {

/// Every way to take one value of each key. The last key changes fastest.
std::vector<std::vector<std::string>> combinations(const SweepRequest& request) {
  std::vector<std::vector<std::string>> all = {{}};
  for (const auto& [key, values] : request.sweeps) {
    if (values.empty())
      throw InputError(fmt::format("--sweep {} has no values", key), "For example: --sweep size=416,608");
    std::vector<std::vector<std::string>> longer;
    for (const std::vector<std::string>& start : all) {
      for (const std::string& value : values) longer.emplace_back(start).push_back(value);
    }
    all = std::move(longer);
  }
  return all;
}

void add_override(Options& options, const std::string& key, const std::string& value) {
  if (lower_case(trim(key)) != "size") {
    options.overrides.emplace_back(key, value);
    return;
  }
  const size_t cross = value.find_first_of("xX");
  options.overrides.emplace_back("width", value.substr(0, cross));
  options.overrides.emplace_back("height", value.substr(cross + 1));  // all of it, if there is no cross
}

class Sweeper {
 public:
  Sweeper(const SweepRequest& request, const Options& options)
      : request_(request), options_(warning_once(options)), settings_(job_settings(options_)), chosen_(settings_) {
    result_.has_snugnet = !names_darknet(request.plan.framework);
    result_.has_darknet = !result_.has_snugnet || (request.plan.framework.empty() && !wants_cpu(settings_));
    darknet_ = darknet_run_of(request.plan);
    result_.device_name = result_.has_darknet ? chosen_.card.name : context().device_model->device().name;
    result_.inference = request.plan.inference;
    for (const auto& [key, values] : request.sweeps) {
      if (std::ranges::count(result_.keys, lower_case(key), lower_case) > 0) {
        throw InputError(fmt::format("--sweep {} is given twice", key), "List all its values in one.");
      }
      result_.keys.push_back(key);
    }
  }

  SweepResult run() && {
    for (const Path& model : request_.models) {
      for (const std::vector<std::string>& values : combinations(request_)) add_row(model, values);
    }
    return std::move(result_);
  }

 private:
  /// A GPU is modelled rather than opened, since cuDNN takes seconds to answer for each row.
  DeviceContext context() const { return wants_cpu(settings_) ? open_device(settings_) : chosen_.context(settings_); }

  void add_darknet(const ModelSource& source, const Options& options, SweepRow& row, std::string& refusal) {
    const auto forecast = unless_refused(
        refusal, [&] { return DarknetJob(source, darknet_, chosen_, job_settings(options)).describe(); });
    if (!forecast) return;
    row.darknet_bytes = forecast->device_bytes;
    row.darknet_bytes_high = forecast->device_bytes_high;
    result_.framework = forecast->framework;
    result_.build = forecast->build;
  }

  void add_snugnet(const ModelSource& source, SweepRow& row, std::string& refusal) const {
    const DeviceContext own = context();
    auto steps = unless_refused(refusal, [&] {
      const Model model = parse_model_with_head(source, options_.warn);
      return request_.plan.inference ? inference_steps(model.network, 1, own.target)
                                     : training_steps(model, own.target);
    });
    if (!steps) return;
    Fitting fitting(std::move(*steps), own);
    row.floor_bytes = fitting.floor_bytes();
    row.fastest_bytes = fitting.fastest_bytes();
  }

  void add_row(const Path& model, const std::vector<std::string>& values) {
    Options options = options_;
    for (size_t index = 0; index < values.size(); ++index) add_override(options, result_.keys[index], values[index]);
    options.note = [](const std::string&) {};  // each row would repeat what it found in a data set
    const ModelSource source = planned_source(model, options);
    SweepRow row = {Path(source.name).filename().string(), values};
    std::string refusal;
    if (result_.has_darknet && !(source.is_built_in() && result_.has_snugnet))
      add_darknet(source, options, row, refusal);
    if (result_.has_snugnet) add_snugnet(source, row, refusal);
    if (!row.darknet_bytes && !row.floor_bytes) throw InputError(refusal);
    if (!refusal.empty()) options.warn(refusal);
    result_.rows.push_back(std::move(row));
  }

  const SweepRequest& request_;
  Options options_;
  JobSettings settings_;
  ChosenCard chosen_;
  DarknetRun darknet_;
  SweepResult result_;
};

}  // namespace

SweepResult sweep(const SweepRequest& request, const Options& options) { return Sweeper(request, options).run(); }

}  // namespace snugnet
