#include "support/random_network.hpp"

#include <array>
#include <set>

#include "graph/builder.hpp"
#include "graph/shape_inference.hpp"
#include "maths/random.hpp"

namespace snugnet::testing {
namespace {

constexpr std::array foreign_activations = {Activation::hard_swish, Activation::erf_gelu, Activation::hard_sigmoid};

class RandomNetwork {
 public:
  RandomNetwork(uint64_t seed, int layers, bool keeps_size, bool of_any_kind = false)
      : random_(seed, Draw::generated_data), keeps_size_(keeps_size) {
    if (random_.below(4) == 0 && keeps_size) add(Crop{{6, 8}, true}, {network_input});
    add_convolution(last(), 4);
    for (int layer = 0; layer < layers; ++layer) of_any_kind&& random_.below(3) == 0 ? add_foreign() : add_any();
  }

  Network with_heads() {
    random_.below(3) > 0 ? add_box_heads(loose_ends()) : add_single_head(loose_ends());
    return builder_.finish();
  }

  Network with_anchor_free_head() {
    const std::set<TensorId> ends = loose_ends();
    std::vector<TensorId> levels(ends.begin(), ends.end());
    while (levels.size() < pyramid_levels) levels.push_back(pick([](const Shape&) { return true; }));
    std::vector<TensorId> inputs(size_t{2} * pyramid_levels);
    for (int level = 0; level < pyramid_levels; ++level) {
      // Few cells keep the reference quick. And neighbours that an upsampling made alike would tie for a target.
      const Window window = {{1, 1}, {2 + random_.below(2), 2 + random_.below(2)}};
      add(Convolution{int64_t{box_sides} * distance_bins, window}, {levels[level]});
      inputs[level] = last();
      add(Convolution{2, window}, {levels[level]});
      inputs[pyramid_levels + level] = last();
    }
    add(AnchorFreeHead{2, {.class_weight = 0.5F, .box_weight = 7.5F, .distribution_weight = 1.5F}}, inputs);
    return builder_.finish();
  }

  Network with_outputs() {
    for (const TensorId end : loose_ends()) add(Output{}, {end});
    return builder_.finish();
  }

 private:
  TensorId last() const { return builder_.draft().node_count() - 1; }

  InputScaling scaling() {
    return random_.below(4) > 0 ? InputScaling{} : InputScaling{{0.5, 0.4, 0.6}, {0.5}, random_.coin()};
  }

  std::set<TensorId> loose_ends() const {
    std::set<TensorId> ends;
    for (TensorId tensor = 0; tensor <= last(); ++tensor) {
      for (const TensorId input : builder_.draft().nodes[tensor].reads()) ends.erase(input);
      ends.insert(tensor);
    }
    if (ends.size() > 3) ends.erase(ends.begin());
    return ends;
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
      case 4: return add_sum(with_others(input, 1, [&](const Shape& other) { return other == shape; }));
      case 5:
      case 6: return add_concat(input);
      default: return add_convolution(input, random_.coin() ? shape.channels : 4 * (1 + random_.below(2)));
    }
  }

  void add_rare(TensorId input) {
    const Shape shape = shapes_[input];
    const Shape pixel = {shape.channels, 1, 1};
    switch (random_.below(11)) {
      case 0: return add(AveragePool{{{3, 3}, {2, 2}, {1, 1, 1, 1}}, random_.coin()}, {input});
      case 1: return add(LocalResponse{{3, 0.2F, 0.75F, 1, random_.coin()}}, {input});
      case 2: return add(activation(), {input});
      case 3: return has_statistics(input) ? add_activated(batch_norm(), {input}) : add(Dropout{0.1F}, {input});
      case 4: return add_sum(with_others(input, 1, [](const Shape&) { return true; }));
      case 5:
        return add_activated(Multiply{},
                             {pick([&](const Shape& other) { return other == shape || other == pixel; }), input});
      case 6: add(GlobalAverage{}, {input}); return add(Multiply{}, {last(), input});
      case 7: {
        const bool folds = shape.channels <= 8 && shape.height % 4 == 0 && shape.width % 4 == 0;
        return add(SpaceToDepth{shape.channels % 4 == 0 && random_.coin() ? SpaceToDepth::Order::yolov2
                                                                          : SpaceToDepth::Order::blocks,
                                folds ? 2 : 1},
                   {input});
      }
      case 8: return add_sharer();
      case 9: return add(Subsample{}, {input, pick([](const Shape&) { return true; })});
      default:
        return keeps_size_ ? add_activated(LocallyConnected{1 + random_.below(3)}, {input}) : add_convolution(input, 4);
    }
  }

  /// One that no model file has.
  void add_foreign() {
    const TensorId input = pick([](const Shape&) { return true; });
    const auto [channels, height, width] = shapes_[input];
    switch (random_.below(5)) {
      case 3:
        add(Convolution{.filters = 4}, {input});
        return add(Nonlinearity{foreign_activations[random_.below(3)]}, {last()});
      case 0: return add(Resize{{5, 6}, AxisResize::linear, true, 0.75F, 1.25F}, {input});
      case 1: add(Convolution{.filters = 8}, {input}); return add(LayerNorm{0.1F}, {last()});
      case 2: {
        const int64_t stride = height <= 4 ? 2 : 1;
        const Window window = {{3, 3}, {stride, stride}, {1, 1, 1, 1}};
        return add_activated(Convolution{3 + random_.below(2), window, 1, random_.coin(), Size{stride - 1, 0}},
                             {input});
      }
      default: {  // each row times the image's first, and transposed
        constexpr int64_t images = 2;
        const int64_t row = width * channels;
        const Loop loop = {{Function::multiply, 0.5F},
                           {images, height, width, channels},
                           {{0, {height * row, row, channels, 1}}, {0, {height * row, 0, channels, 1}}},
                           {0, {height * row, channels, height * channels, 1}}};
        return add(Strided{{images, {channels, width, height}}, {loop}}, {input, input});
      }
    }
  }

  /// Never shares of the positive parts: they have no gradient to speak of where one channel is positive, and a huge
  /// one near none.
  Operation activation() {
    std::vector<Activation::Kind> kinds;
    for (int kind = 0; kind <= Activation::hard_mish; ++kind) kinds.push_back(static_cast<Activation::Kind>(kind));
    for (const Activation::Kind foreign : foreign_activations) std::erase(kinds, foreign);
    const int64_t drawn = random_.below(random_.coin() ? Activation::mish + 1 : std::ssize(kinds) + 1);
    if (drawn == std::ssize(kinds)) return NormaliseChannels{};
    return Nonlinearity{{kinds[drawn], random_.uniform(-0.2F, 0.4F)}};
  }

  BatchNorm batch_norm() { return {random_.coin() ? 1e-5F : 1e-2F, 0.1F, random_.below(4) == 0}; }

  /// Over very few values, batch norm magnifies every rounding.
  bool has_statistics(TensorId input) const { return shapes_[input].height * shapes_[input].width >= 4; }

  void add_activated(const Operation& operation, const std::vector<TensorId>& inputs) {
    add(operation, inputs);
    if (random_.below(4) > 0) add(activation(), {last()});
  }

  void add_sum(std::vector<TensorId> terms) {
    for (TensorId& term : std::span(terms).subspan(1)) {
      if (shapes_[term] == shapes_[terms.front()] && keeps_size_ && random_.coin()) continue;
      add(Subsample{}, {term, terms.front()});
      term = last();
    }
    random_.coin() ? add(Add{}, terms) : add_activated(Add{}, terms);
  }

  void add_concat(TensorId first) {
    const Shape shape = shapes_[first];
    const auto joins = [&](const Shape& other) { return other.size() == shape.size(); };
    std::vector<TensorId> inputs = shape.channels > 16 ? std::vector{first} : with_others(first, 0, joins);
    for (TensorId& input : inputs) {
      if (shapes_[input].channels % 4 != 0 || random_.below(3) > 0) continue;
      add(Slice{4, random_.below(3), 2}, {input});
      input = last();
    }
    add(Concat{}, inputs);
  }

  void add_sharer() {
    const Network& network = builder_.draft();
    for (TensorId owner = last(); owner >= 0; --owner) {
      const Node node = network.nodes[owner];
      if (!is_one_of<Convolution, BatchNorm>(node.operation)) continue;
      const TensorId input = pick([&](const Shape& other) { return other == shapes_[node.inputs.front()]; });
      builder_.add_sharing(node.operation, {input}, owner);
      shapes_ = infer_shapes(network);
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
                           : Linear{5, random_.coin()},
          {input});
      vectors.push_back(last());
    }
    add(Concat{}, vectors);
    add(Linear{4}, {last()});
    add(random_.coin() ? Operation(JointHead{2}) : ClassHead{{1.5F, 0.1F, 1}}, {last()});
  }

  /// Mostly a recent tensor, so that the network is deep.
  template <class Suits>
  TensorId pick(const Suits& suits) {
    std::vector<TensorId> suitable;
    for (TensorId tensor = network_input; tensor <= last(); ++tensor) {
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
    const bool normalises = random_.coin() && has_statistics(input);
    const Convolution convolution = {filters, window, grouped ? 2 : 1, normalises == (random_.below(6) == 0)};
    if (!normalises) return add_activated(convolution, {input});
    builder_.begin_layer("convolution");
    add(convolution, {input});
    add_activated(batch_norm(), {last()});
    builder_.end_layer();
  }

  void add(const Operation& operation, const std::vector<TensorId>& inputs) {
    builder_.add(operation, inputs);
    shapes_ = infer_shapes(builder_.draft());
  }

  Random random_;
  bool keeps_size_;
  NetworkBuilder builder_{{3, 8, 8}, scaling()};
  Shapes shapes_ = infer_shapes(builder_.draft());
};

/// Takes off the means over some dimensions, or joins the tensor to itself upside down.
TensorId add_loops(NetworkBuilder& net, TensorId x, Form form, Random& random) {
  const auto [channels, height, width] = form.shape;
  const auto steps_of = [](const Form& own) {
    const int64_t row = own.shape.width * own.shape.channels;
    const auto step = [](int64_t length, int64_t between) { return length > 1 ? between : 0; };
    return std::vector{step(own.images, own.shape.height * row), step(own.shape.height, row),
                       step(own.shape.width, own.shape.channels), step(own.shape.channels, 1)};
  };
  const std::vector<int64_t> lengths = {form.images, height, width, channels};
  const Strides whole = {0, steps_of(form)};
  if (height < 16 && random.coin()) {
    form.shape.height *= 2;
    Strides flipped = {(2 * height - 1) * width * channels, steps_of(form)};
    flipped.steps[1] *= -1;
    return net.add(Strided{form, {{{}, lengths, {whole}, {0, steps_of(form)}}, {{}, lengths, {whole}, flipped}}},
                   {x, x});
  }
  const auto kept = [&](int64_t length) { return random.coin() ? length : 1; };
  const Form means = {kept(form.images), {kept(channels), kept(height), 1}};
  const float share = 0.5F * static_cast<float>(means.elements()) / static_cast<float>(form.elements());
  const TensorId mean =
      net.add(Strided{means, {{{Function::line, share}, lengths, {whole}, {0, steps_of(means)}}}}, {x});
  return net.add(Strided{form, {{{Function::add, -1}, lengths, {whole, {0, steps_of(means)}}, whole}}}, {x, mean});
}

}  // namespace

Network random_network(uint64_t seed, int layers, bool keeps_size) {
  RandomNetwork network(seed, layers, keeps_size);
  // By the seed, so that a test of only the first few has one too.
  return seed % 7 == 0 ? network.with_anchor_free_head() : network.with_heads();
}

Network random_windows(uint64_t seed, int layers, int64_t images) {
  Random random(seed, Draw::generated_data);
  NetworkBuilder net({3, 17 + 2 * random.below(12), 3 + random.below(4)});
  TensorId x = net.add(Convolution{.filters = 3 + random.below(6)}, {network_input});
  for (int layer = 0; layer < layers; ++layer) {
    const Shape shape = infer_shapes(net.draft())[x];
    const bool is_tall = shape.height > 16;
    const int64_t size = 1 + random.below(5);
    const int64_t stride = 1 + random.below(is_tall ? 3 : 1);
    const int64_t above = is_tall ? random.below(size) : size / 2;
    Window window = {{size, 3}, {stride, 1}, {above, random.coin() || !is_tall ? above : random.below(size), 1, 1}};
    const auto normalised = [&](const Convolution& convolution) {
      const TensorId z = net.add(BatchNorm{1e-2F}, {net.add(convolution, {x})});
      return net.add(Nonlinearity{Activation::mish}, {z});
    };
    if (random.below(5) == 0) {
      x = add_loops(net, x, {images, shape}, random);
      continue;
    }
    switch (random.below(is_tall ? 6 : 9)) {
      case 0: x = net.add(MaxPool{window}, {x}); break;
      case 1: x = net.add(AveragePool{window, random.coin()}, {x}); break;
      case 2: x = normalised({3 + random.below(6), window, 1, false}); break;
      case 3: {
        const int64_t reach = 1 + random.below(6);
        window = {{3, 1}, {1, 1}, {reach, reach, 0, 0}, {reach, 1}};
        const TensorId branch = normalised({shape.channels, window, random.coin() ? 1 : shape.channels, false});
        x = random.coin() || shape.channels > 8 ? net.add(Add{}, {branch, x}) : net.add(Concat{}, {branch, x});
        break;
      }
      case 4: {
        const Size to = {9 + random.below(30), shape.width};
        // Not quite their ratio, at which the nearest row can be a tie.
        const float scale = 0.9997F * static_cast<float>(shape.height) / static_cast<float>(to.height);
        x = net.add(Resize{to, static_cast<AxisResize::Method>(random.below(4)), random.coin(), scale, 1}, {x});
        break;
      }
      case 5:
        window.dilation.height = is_tall ? 2 : 1;
        x = net.add(Convolution{4, window}, {x});
        break;
      case 6: x = net.add(Upsample{shape.width < 8 ? 2 + random.below(2) : 1}, {x}); break;
      default:
        window.stride.height = 2 + random.below(2);
        x = normalised({4, window, 1, false, Size{random.below(2), 0}});
    }
  }
  net.add(Output{}, {x});
  return net.finish();
}

Network random_network_without_loss(uint64_t seed, int layers) {
  return RandomNetwork(seed, layers, true, true).with_outputs();
}

}  // namespace snugnet::testing
