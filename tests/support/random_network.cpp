#include "support/random_network.hpp"

#include <set>

#include "maths/random.hpp"

namespace snugnet::testing {
namespace {

class Builder {
 public:
  Builder(uint64_t seed, bool keeps_size) : random_(seed, Draw::generated_data), keeps_size_(keeps_size) {
    if (random_.below(4) == 0) network_.scaling = {2, -1, random_.coin()};
    if (random_.below(4) == 0 && keeps_size) add(Crop{{6, 8}, true}, {network_input});
    add_convolution(network_.layer_count() - 1, 4);
  }

  void add_any() {
    const TensorId input = pick([](const Shape&) { return true; });
    const Shape shape = shapes_[input];
    if (random_.below(3) == 0) return add_rare(input);
    switch (random_.below(9)) {
      case 0: return add(MaxPool{{{2, 2}, random_.coin() ? Size{2, 2} : Size{1, 1}, {0, 1, 0, 1}}}, {input});
      case 1: return add(Upsample{shape.height <= 4 ? 2 : 1, 0.5F}, {input});
      case 2: return add(Dropout{0.2F}, {input});
      case 3:
      case 4:
        return add(Add{random_.coin() ? Activation::linear : activation()},
                   with_others(input, 1, [&](const Shape& other) { return other == shape; }));
      case 5:
      case 6: {
        const int64_t parts = shape.channels % 2 == 0 && random_.below(3) == 0 ? 2 : 1;
        const auto joins = [&](const Shape& other) {
          return other.size() == shape.size() && other.channels % parts == 0;
        };
        return add(Concat{parts, random_.below(parts)},
                   shape.channels > 16 ? std::vector{input} : with_others(input, 0, joins));
      }
      default: return add_convolution(input, random_.coin() ? shape.channels : 4 * (1 + random_.below(2)));
    }
  }

  Network finish() {
    std::set<TensorId> loose_ends;
    for (TensorId tensor = 0; tensor < network_.layer_count(); ++tensor) {
      for (const TensorId input : network_.layers[tensor].inputs) loose_ends.erase(input);
      loose_ends.insert(tensor);
    }
    if (loose_ends.size() > 3) loose_ends.erase(loose_ends.begin());
    random_.below(3) > 0 ? add_box_heads(loose_ends) : add_single_head(loose_ends);
    return network_;
  }

 private:
  TensorId last() const { return network_.layer_count() - 1; }

  Activation activation() {
    // Not positive_share: it has no gradient to speak of where one channel is positive, and a huge one near none.
    const auto drawn =
        static_cast<Activation>(random_.below(random_.coin() ? 6 : static_cast<int>(Activation::softmax_share)));
    return mixes_channels(drawn) ? Activation::softmax_share : drawn;
  }

  void add_rare(TensorId input) {
    const Shape shape = shapes_[input];
    const Shape pixel = {shape.channels, 1, 1};
    switch (random_.below(10)) {
      case 0: return add(AveragePool{{{3, 3}, {2, 2}, {1, 1, 1, 1}}, random_.coin()}, {input});
      case 1: return add(LocalResponse{{3, 0.2F, 0.75F, 1, random_.coin()}}, {input});
      case 2: return add(Nonlinearity{activation()}, {input});
      case 3: return has_statistics(input) ? add(BatchNorm{}, {input}) : add(Dropout{0.1F}, {input});
      case 4:
        return add(Add{random_.coin() ? Activation::linear : activation()},
                   with_others(input, 1, [](const Shape&) { return true; }));
      case 5:
        return add(Gate{activation()},
                   {pick([&](const Shape& other) { return other == shape || other == pixel; }), input});
      case 6: add(GlobalAverage{}, {input}); return add(Gate{}, {last(), input});
      case 7: {
        const bool folds = shape.channels <= 8 && shape.height % 4 == 0 && shape.width % 4 == 0;
        return add(SpaceToDepth{shape.channels % 4 == 0 && random_.coin() ? SpaceToDepth::Order::yolov2
                                                                          : SpaceToDepth::Order::blocks,
                                folds ? 2 : 1},
                   {input});
      }
      case 8: return add_shared_convolution();
      default:
        return keeps_size_ ? add(LocalFilter{1 + random_.below(3), activation()}, {input}) : add_convolution(input, 4);
    }
  }

  /// Over very few values, batch norm magnifies every rounding.
  bool has_statistics(TensorId input) const { return shapes_[input].height * shapes_[input].width >= 4; }

  /// Tests freeze the first five layers, and a pair that shares must be frozen together.
  void add_shared_convolution() {
    for (int owner = last(); owner >= 5; --owner) {
      const Layer layer = network_.layers[owner];
      if (!std::holds_alternative<Convolution>(layer.operation) || layer.shares_with) continue;
      add(layer.operation, {pick([&](const Shape& other) { return other == shapes_[layer.inputs.front()]; })});
      network_.layers.back().shares_with = owner;
      return;
    }
  }

  void add_box_heads(const std::set<TensorId>& inputs) {
    const std::vector<Anchor> anchors = {{2, 3}, {5, 4}};
    for (const TensorId input : inputs) {
      const int64_t kind = random_.below(4);
      const YoloHead yolo = {2, anchors, {0, 1}, {.gaussian = kind == 0}, {.box_loss = BoxLoss::mse, .ignore_iou = 1}};
      add(Convolution{.filters = yolo.channels()}, {input});
      add(kind == 1 ? Operation(RegionHead{2, anchors, {.ignore_iou = 1, .softmax = true, .matches_anchors = true}})
                    : yolo,
          {last()});
    }
  }

  void add_single_head(const std::set<TensorId>& inputs) {
    std::vector<TensorId> vectors;
    for (const TensorId input : inputs) {
      add(!keeps_size_     ? Operation(GlobalAverage{})
          : random_.coin() ? Operation(SpaceToDepth{SpaceToDepth::Order::flat})
                           : Connected{5, false, activation()},
          {input});
      vectors.push_back(last());
    }
    add(Concat{}, vectors);
    add(Connected{4}, {last()});
    add(random_.coin() ? Operation(JointHead{2}) : ClassHead{{1.5F, 0.1F, 1}}, {last()});
  }

  /// Mostly a recent tensor, so that the network is deep.
  template <class Suits>
  TensorId pick(const Suits& suits) {
    std::vector<TensorId> suitable;
    for (TensorId tensor = network_input; tensor < network_.layer_count(); ++tensor) {
      if (suits(shapes_[tensor])) suitable.push_back(tensor);
    }
    return random_.below(3) > 0 ? suitable.back() : suitable[random_.below(std::ssize(suitable))];
  }

  template <class Suits>
  std::vector<TensorId> with_others(TensorId first, int64_t least, const Suits& suits) {
    std::vector<TensorId> inputs = {first};
    for (int64_t more = least + random_.below(3 - least); more > 0; --more) {
      const TensorId other = pick(suits);
      inputs.push_back(other == first ? pick(suits) : other);
    }
    return inputs;
  }

  void add_convolution(TensorId input, int64_t filters) {
    const int64_t pad = random_.below(2);
    const Window window = {{2 * pad + 1, 2 * pad + 1}, {1, 1}, {pad, pad, pad, pad}};
    const bool grouped =
        input != network_input && shapes_[input].channels % 2 == 0 && filters % 2 == 0 && random_.below(4) == 0;
    add(Convolution{filters, window, grouped ? 2 : 1, random_.coin() && has_statistics(input), activation()}, {input});
  }

  void add(const Operation& operation, const std::vector<TensorId>& inputs) {
    network_.layers.push_back({operation, inputs});
    shapes_ = infer_shapes(network_);
  }

  Random random_;
  bool keeps_size_;
  Network network_ = {{3, 8, 8}};
  Shapes shapes_ = infer_shapes(network_);
};

}  // namespace

Network random_network(uint64_t seed, int layers, bool keeps_size) {
  Builder builder(seed, keeps_size);
  for (int layer = 0; layer < layers; ++layer) builder.add_any();
  return builder.finish();
}

}  // namespace snugnet::testing
