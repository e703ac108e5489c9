#include "plan/costs.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace snugnet {

namespace {

Bytes bytes_of(const View& view) { return view.elements() * size_of(view.type); }

}  // namespace

Bytes least_traffic(const Kernel& kernel) {
  Bytes bytes = 0;
  for_each_operand(
      kernel, [&](const View& view, Access access) { bytes += (access == Access::update ? 2 : 1) * bytes_of(view); });
  // This one must see all of its input before it can write.
  if (const auto* call = std::get_if<kernel::ActivateBackward>(&kernel)) {
    bytes += bytes_of(call->x) + bytes_of(call->dy) + bytes_of(call->more_dy);
  }
  return bytes;
}

double estimate_seconds(const Kernel& kernel, const Speeds& speeds) {
  const auto bytes = static_cast<double>(least_traffic(kernel));
  double flops = 0;
  int launches = 1;
  const Overloaded refine = {
      [&](const kernel::Convolve& call) {
        const int64_t tile = call.groups == 1 ? speeds.channel_tile : 1;
        const Shape filter = call.weights.shape;
        flops = 2 * static_cast<double>(call.y.pixels()) * static_cast<double>(std::max(call.y.shape.channels, tile)) *
                static_cast<double>(std::max(filter.channels, tile) * filter.height * filter.width);
        launches = 2;
      },
      [&](const kernel::BatchStatistics&) { launches = 2; }, [&](const kernel::ActivateBackward&) { launches = 3; },
      [](const auto&) {}};
  std::visit(refine, kernel);

  // The shorter of the two never hides completely behind the longer.
  const auto [shorter, longer] = std::minmax({flops / speeds.flops, bytes / speeds.memory_bytes_per_second});
  return launches * speeds.launch_seconds + longer + 0.3 * shorter;
}

}  // namespace snugnet
