#pragma once

#include <fmt/core.h>

#include "formats/darknet/cfg.hpp"
#include "maths/random.hpp"
#include "support/networks.hpp"

namespace snugnet::testing {

/// The text of a small detector, with Darknet's common layers and their odd windows.
inline std::string random_cfg(uint64_t seed) {
  Random random(seed, Draw::generated_data);
  const auto pick = [&](int64_t least, int64_t most) { return least + random.below(most - least + 1); };
  const auto strides = [&] { return fmt::format("stride_x={}\nstride_y={}\n", pick(1, 2), pick(1, 2)); };
  const auto filters = [&](int64_t count, int64_t groups) {
    const int64_t size = pick(1, 5);
    const std::string padding =
        size == 3 ? fmt::format("pad=1\ndilation={}", pick(1, 3)) : fmt::format("padding={}", size / 2 + pick(0, 1));
    return fmt::format("[convolutional]\nfilters={}\ngroups={}\nsize={}\n{}\n{}batch_normalize={}\nactivation={}\n",
                       count, groups, size, padding, strides(), pick(0, 1), random.coin() ? "leaky" : "mish");
  };
  const auto inner_layer = [&] {
    const int64_t size = pick(1, 5);
    switch (pick(0, 5)) {
      case 0: return fmt::format("[maxpool]\nsize={}\npadding={}\n{}", size, pick(size - 1, 2 * size - 2), strides());
      case 1: return fmt::format("[route]\nlayers=-1,-1\n{}", random.coin() ? "groups=2\ngroup_id=1\n" : "");
      case 2: return std::string("[shortcut]\nfrom=0\n");
      case 3: return fmt::format("[upsample]\nstride={}\n", pick(1, 3));
      case 4: return std::string("[dropout]\n");
      default: return filters(2 * pick(1, 4), pick(1, 2));
    }
  };
  std::string text = fmt::format("[net]\nbatch={}\nsubdivisions=2\nwidth={}\nheight={}\nchannels={}\nmax_batches=900\n",
                                 2 * pick(1, 8), pick(8, 40), pick(8, 40), random.coin() ? 1 : 3);
  text += filters(2 * pick(1, 4), 1);
  for (int64_t left = pick(0, 10); left > 0; --left) text += inner_layer();
  const int64_t classes = pick(1, 5);
  return text + filters(5 + classes, 1) + fmt::format("[yolo]\nclasses={}\nanchors=9,7\n", classes);
}

inline Model model_in(std::string_view cfg, const std::vector<Override>& overrides = {}) {
  return parse_darknet_cfg(cfg, "net.cfg", overrides, [](const std::string& warning) { throw Error(warning); });
}

/// No value is at its start, and each variance is positive.
inline Weights random_weights(const Network& network, uint64_t seed) {
  Weights weights = initial_weights(network, seed);
  Random random(seed, Draw::generated_data, 1);
  for (std::vector<float>& values : weights.values) {
    for (float& value : values) value = random.uniform();
  }
  return weights;
}

}  // namespace snugnet::testing
