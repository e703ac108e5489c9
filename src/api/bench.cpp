#include <utility>

#include "api/inputs.hpp"
#include "train/benchmark.hpp"

namespace snugnet {

BenchResult bench(const BenchRequest& request, const Options& options) {
  if (request.iterations && *request.iterations < 1) throw InputError("a benchmark needs at least one iteration");
  Model model = planned_model(request.model, options);
  model.recipe.schedule = {.rate = 1e-12};  // the same work at any rate; fresh weights have diverged at 1e-6
  Job job = Job::for_training(std::move(model), open_device(job_settings(options)));
  return run_benchmark(job, {options.seed.value_or(0), request.iterations, request.breakdown});
}

}  // namespace snugnet
