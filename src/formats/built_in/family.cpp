#include "formats/built_in/family.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace snugnet::built_in {
namespace {

constexpr std::string_view detector = R"([detector]
classes=80
width=448
height=448
batch=16
max_batches=3000
learning_rate=0.004
backbone_rate=0.1
decay=0.2
hue=0.015
saturation=1.5
exposure=1.4
flip=1
zoom=1.8
aspect=1.1
mosaic_share=0.9
mixup_share=0.5
class_weight=0.5
box_weight=7.5
distribution_weight=1.5
max=1000
nms=0.65
)";

constexpr std::string_view classifier = R"([classifier]
classes=1000
width=224
height=224
batch=32
max_batches=1000
learning_rate=0.001
backbone_rate=0.2
decay=0.05
hue=0.015
saturation=1.3
exposure=1.3
flip=1
zoom=1.6
aspect=1.2
angle=10
dropout=0.2
label_smooth_eps=0.1
)";

struct Member {
  std::string_view name, recipe, graph;
};

constexpr Member family[] = {
    {"detector-small", detector, "backbone=timm/mobilenetv4_conv_small.e2400_r224_in1k\nneck=64\ndepth=1\n"},
    {"detector-medium", detector, "backbone=timm/resnet18.a1_in1k\nneck=96\ndepth=2\n"},
    {"detector-large", detector, "backbone=timm/resnet50.a1_in1k\nneck=128\ndepth=3\n"},
    {"classifier-small", classifier, "backbone=timm/mobilenetv4_conv_small.e2400_r224_in1k\n"},
    {"classifier-medium", classifier, "backbone=timm/efficientnet_b0.ra_in1k\n"},
    {"classifier-large", classifier, "backbone=timm/resnet50.a1_in1k\n"},
};

}  // namespace

std::vector<std::string> model_names() {
  std::vector<std::string> names;
  for (const Member& member : family) names.emplace_back(member.name);
  return names;
}

bool is_size(std::string_view word) { return description_of(fmt::format("detector-{}", word)).has_value(); }

std::optional<std::string> description_of(std::string_view name) {
  const Member* member = std::ranges::find(family, name, &Member::name);
  if (member == std::end(family)) return std::nullopt;
  return fmt::format("{}{}", member->recipe, member->graph);
}

}  // namespace snugnet::built_in
