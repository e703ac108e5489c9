#include "plan/costs.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace snugnet {

double estimate_seconds(const Kernel& kernel, const Speeds& speeds) {
  const auto bytes_of = [](const View& view) { return static_cast<double>(view.elements() * size_of(view.type)); };
  double bytes = 0;
  double flops = 0;
  int launches = 1;
  for_each_operand(
      kernel, [&](const View& view, Access access) { bytes += (access == Access::update ? 2 : 1) * bytes_of(view); });
  const Overloaded refine = {
      [&](const kernel::Convolve& call) {
        const int64_t tile = call.groups == 1 ? speeds.channel_tile : 1;
        const Shape filter = call.weights.shape;
        flops = 2 * static_cast<double>(call.y.pixels()) * static_cast<double>(std::max(call.y.shape.channels, tile)) *
                static_cast<double>(std::max(filter.channels, tile) * filter.height * filter.width);
        launches = 2;
      },
      [&](const kernel::MeasureBatch&) { launches = 2; },
      [&](const kernel::ActivateBackward& call) {  // it sums before it writes
        bytes += bytes_of(call.x) + bytes_of(call.dy) + bytes_of(call.more_dy);
        launches = 3;
      },
      [](const auto&) {}};
  std::visit(refine, kernel);

  // The shorter of the two never hides completely behind the longer.
  const auto [shorter, longer] = std::minmax({flops / speeds.flops, bytes / speeds.memory_bytes_per_second});
  return launches * speeds.launch_seconds + longer + 0.3 * shorter;
}

}  // namespace snugnet
