#include "api/compare.hpp"

#include <set>

#include "api/inputs.hpp"
#include "forecast/darknet_job.hpp"
#include "job/job.hpp"

namespace snugnet {

Options warning_once(Options options) {
  options.warn = [warn = options.warn, given = std::make_shared<std::set<std::string>>()](const std::string& warning) {
    if (given->insert(warning).second) warn(warning);
  };
  return options;
}

Comparison compare(const PlanRequest& request, const Options& options) {
  check_request(request);
  const Options shared = warning_once(options);
  const ChosenCard chosen(shared);  // before Snugnet opens the card, and takes some of its memory
  Comparison both;
  const auto model = unless_refused(both.snugnet_refusal, [&] { return read_model(request.model, shared); });
  const auto plan_at = [&](DeviceContext context) {
    Model own = *model;
    return (request.inference ? Job::for_inference(own, 1, shared, std::move(context))
                              : Job::for_training(own, shared, std::move(context)))
        .forecast();
  };
  if (model) both.snugnet = plan_at(DeviceContext(shared));
  if (!wants_cpu(shared)) {
    both.darknet = unless_refused(both.darknet_refusal, [&] { return DarknetJob(request, chosen, shared).describe(); });
    if (both.snugnet && both.snugnet->device == "cpu") both.snugnet_on_gpu = plan_at(DeviceContext(chosen, shared));
  }
  if (!both.snugnet && !both.darknet) throw InputError(both.snugnet_refusal);
  return both;
}

}  // namespace snugnet
