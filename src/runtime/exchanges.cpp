#include "runtime/exchanges.hpp"

#include <algorithm>

namespace snugnet {

std::vector<Exchange> exchanges_of(const Step& step, const TrainingPass& pass) {
  // Smaller ones would pay for the link's latency. Larger ones would leave more to do once the pass is over.
  constexpr Bytes enough = 8 * mebibyte;

  const std::vector<Call>& calls = step.routines[static_cast<size_t>(pass.learn)].calls;
  std::vector<size_t> last_change(step.buffers.size());
  for (size_t index = 0; index < calls.size(); ++index) {
    for_each_operand(calls[index], [&](const View& view, Access access) {
      if (access != Access::read) last_change[index_of(view.buffer)] = index;
    });
  }

  std::vector<Exchange> exchanges(1);
  Bytes gathered = 0;
  const auto add = [&](const View& values, ReduceOp how) {
    if (gathered >= enough) {
      exchanges.push_back({exchanges.back().after});
      gathered = 0;
    }
    Exchange& exchange = exchanges.back();
    exchange.after = std::max(exchange.after, last_change[index_of(values.buffer)]);
    exchange.vectors.push_back({values, how});
    gathered += values.extent();
  };
  std::for_each(step.buckets.rbegin(), step.buckets.rend(), [&](const Bucket& bucket) {
    if (bucket.tracks_statistics) add(bucket.values, ReduceOp::mean);
    if (bucket.trains_from <= pass.phase) add(bucket.gradient, ReduceOp::sum);
  });
  if (step.loss_scale) {
    add({step.loss_scale.buffer, offsetof(LossScale, largest), DataType::fp32, 1, {1, 1, 1}, 1}, ReduceOp::max);
  }
  return exchanges;
}

}  // namespace snugnet
