#include "formats/built_in/backbones.hpp"

#include <fmt/core.h>

namespace snugnet::built_in {
namespace {

constexpr Activation relu = Activation::relu;
constexpr Activation swish = Activation::swish;
constexpr Activation hard_swish = Activation::hard_swish;

/// Remembers the last tensor at each stride.
class Trunk {
 public:
  Trunk(Feature stem, int halvings) : last_(stem), halvings_(halvings) {}

  Feature last() const { return last_; }
  const Levels& levels() const { return levels_; }

  void advance(Feature next, int64_t stride) {
    last_ = next;
    halvings_ += stride == 2 ? 1 : 0;
    if (halvings_ >= 3) levels_.at(halvings_ - 3) = next;
  }

 private:
  Feature last_;
  int halvings_;
  Levels levels_;
};

Feature average(Blocks& net, Feature x) { return net.apply(GlobalAverage{}, {x}); }

// He et al., "Deep Residual Learning". A bottleneck's stride is in its 3x3 convolution.

Feature residual_block(Blocks& net, Feature x, int64_t width, int64_t stride, bool bottleneck,
                       const std::string& name) {
  const std::vector<Conv> convs = bottleneck
                                      ? std::vector<Conv>{{width, 1, 1, relu}, {width, 3, stride, relu}, {4 * width}}
                                      : std::vector<Conv>{{width, 3, stride, relu}, {width, 3}};
  Feature y = x;
  for (size_t number = 1; number <= convs.size(); ++number)
    y = net.conv(y, convs[number - 1], fmt::format("{}.conv{}", name, number), fmt::format("{}.bn{}", name, number));
  if (stride != 1 || x.channels != y.channels)
    x = net.conv(x, {y.channels, 1, stride}, name + ".downsample.0", name + ".downsample.1");
  return net.apply(Nonlinearity{relu}, {net.apply(Add{}, {y, x})});
}

template <bool bottleneck, int... depths>
Levels resnet(Blocks& net) {
  Trunk trunk(net.max_pool(net.conv({}, {64, 7, 2, relu}, "conv1", "bn1"), 3, 2), 2);
  for (int stage = 0; const int depth : {depths...}) {
    for (int block = 0; block < depth; ++block) {
      const int64_t stride = stage > 0 && block == 0 ? 2 : 1;
      const std::string name = fmt::format("layer{}.{}", stage + 1, block);
      trunk.advance(residual_block(net, trunk.last(), int64_t{64} << stage, stride, bottleneck, name), stride);
    }
    ++stage;
  }
  return trunk.levels();
}

// Howard et al., "Searching for MobileNetV3"; Tan and Le, "EfficientNet"; Qin et al., "MobileNetV4".

struct MobileBlock {
  enum Kind : uint8_t {
    plain,      // one convolution
    inverted,   // expand, depthwise, squeeze-and-excite, project
    universal,  // depthwise, expand, depthwise, project
  };

  int stage;
  Kind kind;
  int64_t size;  // of the convolution, or of the depthwise one in the middle; 0 if there is none
  int64_t stride;
  int64_t expanded;  // 0 if it is not
  int64_t filters;
  Activation activation = relu;
  int64_t squeezed = 0;    // an inverted block's; 0 if it has no gate
  int64_t first_size = 0;  // of a universal block's first depthwise convolution; 0 if there is none
};

Feature squeeze_and_excite(Blocks& net, Feature x, const MobileBlock& block, const std::string& name) {
  const bool smooth = block.activation == swish;
  Feature gate = net.conv(average(net, x), {block.squeezed, 1, 1, smooth ? swish : relu}, name + ".conv_reduce", "");
  gate = net.conv(gate, {x.channels, 1, 1, smooth ? Activation::logistic : Activation::hard_sigmoid},
                  name + ".conv_expand", "");
  return net.apply(Multiply{}, {gate, x});
}

Feature inverted_block(Blocks& net, Feature x, const MobileBlock& block, const std::string& name) {
  int norms = 0;
  const auto norm = [&] { return fmt::format("{}.bn{}", name, ++norms); };
  if (block.expanded > 0) x = net.conv(x, {block.expanded, 1, 1, block.activation}, name + ".conv_pw", norm());
  x = net.conv(x, {x.channels, block.size, block.stride, block.activation, true}, name + ".conv_dw", norm());
  if (block.squeezed > 0) x = squeeze_and_excite(net, x, block, name + ".se");
  return net.conv(x, {block.filters}, name + (block.expanded > 0 ? ".conv_pwl" : ".conv_pw"), norm());
}

Feature universal_block(Blocks& net, Feature x, const MobileBlock& block, const std::string& name) {
  const auto add = [&](const Conv& conv, std::string_view part) {
    x = net.conv(x, conv, fmt::format("{}.{}.conv", name, part), fmt::format("{}.{}.bn", name, part));
  };
  if (block.first_size > 0) add({x.channels, block.first_size, 1, Activation::linear, true}, "dw_start");
  add({block.expanded, 1, 1, block.activation}, "pw_exp");
  if (block.size > 0) add({block.expanded, block.size, block.stride, block.activation, true}, "dw_mid");
  add({block.filters}, "pw_proj");
  return x;
}

Feature mobile_block(Blocks& net, Feature x, const MobileBlock& block, const std::string& name) {
  if (block.kind == MobileBlock::plain)
    return net.conv(x, {block.filters, block.size, block.stride, block.activation}, name + ".conv", name + ".bn1");
  const Feature y = (block.kind == MobileBlock::inverted ? inverted_block : universal_block)(net, x, block, name);
  return block.stride == 1 && x.channels == y.channels ? net.apply(Add{}, {y, x}) : y;
}

Levels mobile_net(Blocks& net, int64_t stem, Activation activation, std::initializer_list<MobileBlock> blocks) {
  Trunk trunk(net.conv({}, {stem, 3, 2, activation}, "conv_stem", "bn1"), 1);
  std::array<int, 8> counts = {};
  for (const MobileBlock& block : blocks) {
    const std::string name = fmt::format("blocks.{}.{}", block.stage, counts.at(block.stage)++);
    trunk.advance(mobile_block(net, trunk.last(), block, name), block.stride);
  }
  return trunk.levels();
}

Levels mobilenet_v3_small(Blocks& net) {
  using enum MobileBlock::Kind;
  return mobile_net(net, 16, hard_swish,
                    {{0, inverted, 3, 2, 0, 16, relu, 8},
                     {1, inverted, 3, 2, 72, 24},
                     {1, inverted, 3, 1, 88, 24},
                     {2, inverted, 5, 2, 96, 40, hard_swish, 24},
                     {2, inverted, 5, 1, 240, 40, hard_swish, 64},
                     {2, inverted, 5, 1, 240, 40, hard_swish, 64},
                     {3, inverted, 5, 1, 120, 48, hard_swish, 32},
                     {3, inverted, 5, 1, 144, 48, hard_swish, 40},
                     {4, inverted, 5, 2, 288, 96, hard_swish, 72},
                     {4, inverted, 5, 1, 576, 96, hard_swish, 144},
                     {4, inverted, 5, 1, 576, 96, hard_swish, 144},
                     {5, plain, 1, 1, 0, 576, hard_swish}});
}

Levels mobilenet_v3_large(Blocks& net) {
  using enum MobileBlock::Kind;
  return mobile_net(net, 16, hard_swish,
                    {{0, inverted, 3, 1, 0, 16},
                     {1, inverted, 3, 2, 64, 24},
                     {1, inverted, 3, 1, 72, 24},
                     {2, inverted, 5, 2, 72, 40, relu, 24},
                     {2, inverted, 5, 1, 120, 40, relu, 32},
                     {2, inverted, 5, 1, 120, 40, relu, 32},
                     {3, inverted, 3, 2, 240, 80, hard_swish},
                     {3, inverted, 3, 1, 200, 80, hard_swish},
                     {3, inverted, 3, 1, 184, 80, hard_swish},
                     {3, inverted, 3, 1, 184, 80, hard_swish},
                     {4, inverted, 3, 1, 480, 112, hard_swish, 120},
                     {4, inverted, 3, 1, 672, 112, hard_swish, 168},
                     {5, inverted, 5, 2, 672, 160, hard_swish, 168},
                     {5, inverted, 5, 1, 960, 160, hard_swish, 240},
                     {5, inverted, 5, 1, 960, 160, hard_swish, 240},
                     {6, plain, 1, 1, 0, 960, hard_swish}});
}

Levels efficientnet_b0(Blocks& net) {
  using enum MobileBlock::Kind;
  return mobile_net(net, 32, swish,
                    {{0, inverted, 3, 1, 0, 16, swish, 8},
                     {1, inverted, 3, 2, 96, 24, swish, 4},
                     {1, inverted, 3, 1, 144, 24, swish, 6},
                     {2, inverted, 5, 2, 144, 40, swish, 6},
                     {2, inverted, 5, 1, 240, 40, swish, 10},
                     {3, inverted, 3, 2, 240, 80, swish, 10},
                     {3, inverted, 3, 1, 480, 80, swish, 20},
                     {3, inverted, 3, 1, 480, 80, swish, 20},
                     {4, inverted, 5, 1, 480, 112, swish, 20},
                     {4, inverted, 5, 1, 672, 112, swish, 28},
                     {4, inverted, 5, 1, 672, 112, swish, 28},
                     {5, inverted, 5, 2, 672, 192, swish, 28},
                     {5, inverted, 5, 1, 1152, 192, swish, 48},
                     {5, inverted, 5, 1, 1152, 192, swish, 48},
                     {5, inverted, 5, 1, 1152, 192, swish, 48},
                     {6, inverted, 3, 1, 1152, 320, swish, 48}});
}

Levels mobilenet_v4_small(Blocks& net) {
  using enum MobileBlock::Kind;
  return mobile_net(net, 32, relu,
                    {{0, plain, 3, 2, 0, 32},
                     {0, plain, 1, 1, 0, 32},
                     {1, plain, 3, 2, 0, 96},
                     {1, plain, 1, 1, 0, 64},
                     {2, universal, 5, 2, 192, 96, relu, 0, 5},
                     {2, universal, 3, 1, 192, 96},
                     {2, universal, 3, 1, 192, 96},
                     {2, universal, 3, 1, 192, 96},
                     {2, universal, 3, 1, 192, 96},
                     {2, universal, 0, 1, 384, 96, relu, 0, 3},
                     {3, universal, 3, 2, 576, 128, relu, 0, 3},
                     {3, universal, 5, 1, 512, 128, relu, 0, 5},
                     {3, universal, 5, 1, 512, 128},
                     {3, universal, 5, 1, 384, 128},
                     {3, universal, 3, 1, 512, 128},
                     {3, universal, 3, 1, 512, 128},
                     {4, plain, 1, 1, 0, 960}});
}

template <int64_t width>
Feature mobilenet_v3_pool(Blocks& net, Feature x) {
  return net.conv(average(net, x), {width, 1, 1, hard_swish}, "conv_head", "");
}

Feature mobilenet_v4_pool(Blocks& net, Feature x) {
  return net.conv(average(net, x), {1280, 1, 1, relu}, "conv_head", "norm_head");
}

Feature efficientnet_pool(Blocks& net, Feature x) {
  return average(net, net.conv(x, {1280, 1, 1, swish}, "conv_head", "bn2"));
}

constexpr Architecture all_architectures[] = {
    {"efficientnet_b0", "ra_in1k", "classifier", efficientnet_b0, efficientnet_pool},
    {"mobilenetv3_large_100", "ra_in1k", "classifier", mobilenet_v3_large, mobilenet_v3_pool<1280>},
    {"mobilenetv3_small_100", "lamb_in1k", "classifier", mobilenet_v3_small, mobilenet_v3_pool<1024>},
    {"mobilenetv4_conv_small", "e2400_r224_in1k", "classifier", mobilenet_v4_small, mobilenet_v4_pool},
    {"resnet18", "a1_in1k", "fc", resnet<false, 2, 2, 2, 2>, average},
    {"resnet34", "a1_in1k", "fc", resnet<false, 3, 4, 6, 3>, average},
    {"resnet50", "a1_in1k", "fc", resnet<true, 3, 4, 6, 3>, average},
};

}  // namespace

std::span<const Architecture> architectures() { return all_architectures; }

}  // namespace snugnet::built_in
