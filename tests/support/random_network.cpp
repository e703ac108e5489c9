#include "support/random_network.hpp"

#include <set>

#include "maths/random.hpp"

namespace snugnet::testing {
namespace {

class Builder {
 public:
  explicit Builder(uint64_t seed) : random_(seed, Draw::generated_data) { add_convolution(network_input, 4); }

  void add_any() {
    const TensorId input = pick([](const Shape&) { return true; });
    const Shape shape = shapes_[input];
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
    for (const TensorId input : loose_ends) {
      add(Convolution{.filters = 14}, {input});
      add(YoloHead{2, {{2, 3}, {5, 4}}, {0, 1}, {}, {.ignore_iou = 1}}, {network_.layer_count() - 1});
    }
    return network_;
  }

 private:
  Activation activation() { return static_cast<Activation>(random_.below(6)); }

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
    add(Convolution{filters, window, grouped ? 2 : 1, random_.coin(), activation()}, {input});
  }

  void add(const Operation& operation, const std::vector<TensorId>& inputs) {
    network_.layers.push_back({operation, inputs});
    shapes_ = infer_shapes(network_);
  }

  Random random_;
  Network network_ = {{3, 8, 8}};
  Shapes shapes_ = infer_shapes(network_);
};

}  // namespace

Network random_network(uint64_t seed, int layers) {
  Builder builder(seed);
  for (int layer = 0; layer < layers; ++layer) builder.add_any();
  return builder.finish();
}

}  // namespace snugnet::testing
