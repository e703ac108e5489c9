#pragma once

#include "graph/recipe.hpp"
#include "maths/random.hpp"

namespace snugnet::testing {

/// Draws small models that use all that Darknet's format can say.
class RandomModel {
 public:
  explicit RandomModel(uint64_t seed) : random_(seed, Draw::generated_data) {}

  Model draw() {
    Model model = {.network = {.input = {random_.coin() ? 1 : 3, pick(8, 40), pick(8, 40)}}, .recipe = recipe()};
    Network& network = model.network;
    const auto append = [&](Layer layer) {
      layer.learning_rate_scale = random_.coin() ? 1 : random_.uniform();
      network.layers.push_back(std::move(layer));
      if (pick(0, 5) == 0) model.recipe.freezes.push_back({network.layer_count(), random_.coin() ? 0 : pick(2, 900)});
    };
    append({convolution(2 * pick(1, 4), 1), {network_input}});
    for (int64_t left = pick(0, 10); left > 0; --left) append(inner_layer(network));
    const YoloHead last = head();
    append({convolution(last.channels(), 1), {network.layer_count() - 1}});
    append({last, {network.layer_count() - 1}});
    return model;
  }

 private:
  int64_t pick(int64_t least, int64_t most) { return least + random_.below(most - least + 1); }
  Size strides() { return {pick(1, 2), pick(1, 2)}; }

  template <class Enum>
  Enum up_to(Enum last) {
    return static_cast<Enum>(pick(0, static_cast<int64_t>(last)));
  }

  Convolution convolution(int64_t filters, int64_t groups) {
    const int64_t size = pick(1, 5);
    const int64_t dilation = size == 3 ? pick(1, 3) : 1;
    const int64_t side = dilation > 1 ? dilation : size / 2 + pick(0, 1);
    const Window window = {{size, size}, strides(), {side, side, side, side}, {dilation, dilation}};
    return {filters, window, groups, random_.coin(), up_to(Activation::mish)};
  }

  Layer inner_layer(const Network& network) {
    const TensorId last = network.layer_count() - 1;
    const Shapes shapes = infer_shapes(network);
    const auto earlier = static_cast<TensorId>(pick(0, last));
    const TensorId twin = shapes[earlier] == shapes[last] ? earlier : last;
    const int64_t parts = shapes[last].channels % 2 == 0 ? pick(1, 2) : 1;
    const int64_t size = pick(1, 5);
    const int64_t padding = pick(size - 1, 2 * size - 2);
    const Padding sides = {padding / 2, (padding + 1) / 2, padding / 2, (padding + 1) / 2};
    switch (pick(0, 5)) {
      case 0: return {MaxPool{{{size, size}, strides(), sides}}, {last}};
      case 1: return {Concat{parts, pick(0, parts - 1)}, {twin, last}};
      case 2: return {Add{up_to(Activation::mish)}, {last, twin}};
      case 3: return {Upsample{pick(1, 3), random_.uniform(-2, 2)}, {last}};
      case 4: return {Dropout{random_.uniform(0, 0.9F)}, {last}};
      default: return {convolution(2 * pick(1, 4), parts), {last}};
    }
  }

  YoloHead head() {
    YoloHead drawn = {.classes = pick(1, 5), .coding = {random_.uniform(1, 2), random_.coin()}};
    for (int anchor = 0; anchor < 4; ++anchor) {
      drawn.anchors.push_back({random_.uniform(1, 500), random_.uniform(1, 500)});
      if (anchor == 2 || random_.coin()) drawn.mask.push_back(anchor);
    }
    drawn.loss = {
        up_to(BoxLoss::ciou), random_.uniform(), random_.uniform(), random_.uniform(), random_.coin() ? FLT_MAX : 5,
        random_.uniform(),    random_.uniform(), random_.uniform(), random_.uniform(), random_.coin()};
    return drawn;
  }

  Recipe recipe() {
    Schedule schedule = {.rate = random_.uniform() / 7.0,
                         .iterations = pick(0, 2'000'200),
                         .burn_in = pick(0, 2),
                         .policy = up_to(Policy::warm_restarts),
                         .power = random_.uniform(1, 4),
                         .step = pick(1, 3),
                         .scale = random_.uniform(),
                         .gamma = random_.uniform(),
                         .least_rate = random_.uniform() / 1e6,
                         .first_cycle = pick(0, 2),
                         .cycle_growth = pick(1, 3)};
    if (schedule.policy == Policy::steps) schedule.drops = {{pick(0, 99), 0.1}, {1'800'000, random_.uniform()}};
    return {.mini_batch = pick(1, 8),
            .subdivisions = pick(1, 8),
            .max_boxes = pick(199, 201),
            .letterbox = random_.coin(),
            .optimiser = {random_.uniform(0, 0.99F), random_.uniform() / 1000},
            .schedule = schedule,
            .augmentation = {random_.uniform(0, 0.5F), random_.factor(2), random_.uniform(), random_.factor(2),
                             random_.factor(2), random_.coin(), random_.coin()},
            .multi_scale = {static_cast<float>(pick(5, 8)) / 5, 16 * pick(1, 3)},
            .suppression = random_.coin() ? Suppression{true, random_.uniform()} : Suppression{}};
  }

  Random random_;
};

}  // namespace snugnet::testing
