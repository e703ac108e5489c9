#include "forecast/comparison.hpp"

#include <utility>

#include "job/devices.hpp"
#include "job/job.hpp"

namespace snugnet {

Comparison compare_memory(const Rivals& rivals) {
  const JobSettings& settings = rivals.settings;
  const auto plan_on = [&](const Model& model, DeviceContext context) {
    return (rivals.darknet.inference ? Job::for_inference(model, std::move(context))
                                     : Job::for_training(model, std::move(context)))
        .forecast();
  };
  Comparison both = {.snugnet_refusal = rivals.refusal};
  if (rivals.model) both.snugnet = plan_on(*rivals.model, open_device(settings));
  if (!wants_cpu(settings)) {
    const auto forecast = [&] { return DarknetJob(rivals.source, rivals.darknet, rivals.card, settings).describe(); };
    if (!rivals.source.is_built_in()) both.darknet = unless_refused(both.darknet_refusal, forecast);
    if (rivals.model && both.snugnet->device == "cpu")
      both.snugnet_on_gpu = plan_on(*rivals.model, rivals.card.context(settings));
  }
  if (!both.snugnet && !both.darknet) throw InputError(both.snugnet_refusal);
  return both;
}

}  // namespace snugnet
