// A path aggregation network (Liu et al., "PANet") over pooled context (He et al., "SPP"), and for each level one tower
// for boxes and one for classes (Tian et al., "FCOS"). Stored weights depend on every name and shape here.

#include "formats/built_in/detector.hpp"

#include <fmt/core.h>

namespace snugnet::built_in {
namespace {

Feature unit(Blocks& net, Feature x, int64_t filters, int64_t size, const std::string& name, int64_t stride = 1) {
  return net.conv(x, {filters, size, stride, Activation::swish}, name + ".conv", name + ".bn");
}

/// Three pools in a row see windows of 5, 9 and 13 cells.
Feature pooled_context(Blocks& net, Feature x, int64_t filters) {
  const Feature own = unit(net, x, filters, 1, "neck.context.0");
  const Feature near = net.max_pool(own, 5, 1);
  const Feature far = net.max_pool(near, 5, 1);
  return unit(net, net.concat({own, near, far, net.max_pool(far, 5, 1)}), filters, 1, "neck.context.1");
}

Feature merge(Blocks& net, Feature one, Feature other, int64_t filters, const Neck& neck, const std::string& name) {
  Feature x = unit(net, net.concat({one, other}), filters, 1, name + ".mix");
  for (int64_t block = 0; block < neck.depth; ++block) {
    const Feature hidden = unit(net, x, neck.width, 3, fmt::format("{}.{}.0", name, block));
    x = net.apply(Add{}, {unit(net, hidden, filters, 3, fmt::format("{}.{}.1", name, block)), x});
  }
  return x;
}

Levels aggregate(Blocks& net, const Levels& backbone, const Neck& neck) {
  const int64_t wide = 2 * neck.width;
  const auto up = [&](Feature x) { return net.apply(Upsample{}, {x}); };
  const auto down = [&](Feature x, const std::string& name) { return unit(net, x, neck.width, 3, name, 2); };
  const Feature context = pooled_context(net, backbone[2], wide);
  const Feature middle = merge(net, up(context), backbone[1], wide, neck, "neck.top_down.1");
  Levels levels;
  levels[0] = merge(net, up(middle), backbone[0], neck.width, neck, "neck.top_down.0");
  levels[1] = merge(net, down(levels[0], "neck.down.0"), middle, wide, neck, "neck.bottom_up.1");
  levels[2] = merge(net, down(levels[1], "neck.down.1"), context, wide, neck, "neck.bottom_up.2");
  return levels;
}

TensorId tower(Blocks& net, Feature x, int64_t width, int64_t outputs, const std::string& name) {
  x = unit(net, unit(net, x, width, 3, name + ".0"), width, 3, name + ".1");
  return net.conv(x, {outputs}, name + ".out", "").tensor;
}

}  // namespace

void add_detector(Blocks& net, const Levels& backbone, const Neck& neck, const AnchorFreeHead& head) {
  const Levels levels = aggregate(net, backbone, neck);
  std::vector<TensorId> outputs;
  for (const auto& [kind, channels] :
       {std::pair("boxes", int64_t{box_sides} * distance_bins), std::pair("classes", head.classes)}) {
    for (int level = 0; level < pyramid_levels; ++level)
      outputs.push_back(tower(net, levels[level], neck.width, channels, fmt::format("head.{}.{}", kind, level)));
  }
  net.add(head, std::move(outputs));
}

}  // namespace snugnet::built_in
