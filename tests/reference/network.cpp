#include "reference/network.hpp"

#include "base/overloaded.hpp"

namespace snugnet::reference {

PlainNetwork::PlainNetwork(const Network& network, const Weights& weights, const MiniBatch& batch, bool training)
    : training_(training),
      tensors_(network),
      blocks_(network),
      scalars_(memory_.add_structure(batch.scalars)),
      truths_(memory_.add(DataType::uint8, batch.images,
                          {static_cast<int64_t>(batch.truths.size() * sizeof(Truth)) / batch.images, 1, 1})),
      loss_(memory_.add_vector({0})),
      loss_share_(1 / static_cast<float>(network.heads().size())) {
  const Shapes shapes = infer_shapes(network);
  for (TensorId tensor = network_input; tensor < network.layer_count(); ++tensor) {
    tensors_[tensor] = memory_.add(DataType::fp32, batch.images, shapes[tensor]);
  }
  for (size_t index = 0; index < batch.pixels.size(); ++index)
    memory_.at(tensors_[network_input], index) = batch.pixels[index] / 255.0;
  for (size_t index = 0; index < batch.truths.size(); ++index) memory_.store(truths_, batch.truths[index], index);
  for (int index = 0; index < network.layer_count(); ++index) add_layer(network, index, weights.layers[index]);

  for (const Kernel& kernel : forward_) run_kernel(kernel, memory_);
  for (const kernel::YoloLoss& call : losses_) run(call, memory_);
  for (const kernel::YoloDecode& call : decodes_) run(call, memory_);
}

void PlainNetwork::add_layer(const Network& network, int index, const LayerWeights& weights) {
  const std::vector<TensorId>& inputs = network.layers[index].inputs;
  const View x = tensors_[inputs.front()];
  const View y = tensors_[index];
  const Overloaded add = {
      [&](const Convolution& convolution) { add_convolution(index, convolution, weights, x); },
      [&](const MaxPool& pool) {
        forward_.emplace_back(kernel::Pool{kernel::walk_of(pool.window, x.shape.size(), y.shape.size()), x, y});
      },
      [&](const Concat& concat) {
        int64_t filled = 0;
        for (const TensorId input : inputs) {
          const int64_t channels = tensors_[input].shape.channels / concat.parts;
          forward_.emplace_back(kernel::Sum{
              tensors_[input].channels(concat.part * channels, channels), {}, y.channels(filled, channels)});
          filled += channels;
        }
      },
      [&](const Add& sum) {
        forward_.emplace_back(kernel::Clear{y});
        for (const TensorId input : inputs) forward_.emplace_back(kernel::Sum{y, tensors_[input], y});
        forward_.emplace_back(kernel::Activate{sum.activation, {}, y, {}, y});
      },
      [&](const Upsample& upsample) {
        const Size square = {upsample.factor, upsample.factor};
        forward_.emplace_back(
            kernel::Enlarge{kernel::walk_of({square, square}, y.shape.size(), x.shape.size()), upsample.gain, x, y});
      },
      [&](const Dropout& dropout) {
        forward_.emplace_back(kernel::Drop{training_ ? dropout.probability : 0, index, scalars_, x, y});
      },
      [&](const YoloHead& head) { add_head(head, x, network.input.size()); }};
  std::visit(add, network.layers[index].operation);
}

void PlainNetwork::add_convolution(int index, const Convolution& convolution, const LayerWeights& weights,
                                   const View& x) {
  const auto vector = [&](const std::vector<float>& values) {
    return values.empty() ? View{} : memory_.add_vector({values.begin(), values.end()});
  };
  const View y = tensors_[index];
  const Size window = convolution.window.size;
  const View kernel = memory_.add(DataType::fp32, convolution.filters,
                                  {x.shape.channels / convolution.groups, window.height, window.width});
  const kernel::Terms terms = {vector(weights.bias), vector(weights.scale), vector(weights.mean),
                               vector(weights.variance)};
  blocks_[index] = {kernel, terms.bias, terms.scale};
  move(index, {.kernel = weights.kernel}, 1);

  forward_.emplace_back(
      kernel::Convolve{kernel::Direction::forward, convolution.window, convolution.groups, x, kernel, y});
  if (convolution.batch_norm && training_) forward_.emplace_back(kernel::MeasureBatch{y, terms.mean, terms.variance});
  forward_.emplace_back(kernel::Activate{convolution.activation, terms, y, {}, y});
}

void PlainNetwork::add_head(const YoloHead& head, const View& x, Size input) {
  const YoloGrid grid = head.grid(x.shape.size(), input);
  losses_.push_back({grid, head.loss, loss_share_, x, truths_, {}, memory_.add(x.type, x.images, x.shape), loss_});
  decodes_.push_back({grid, x, memory_.add(x.type, x.images, {x.elements() / x.images, 1, 1})});
}

void PlainNetwork::move(int layer, const LayerWeights& direction, double distance) {
  const Blocks& blocks = blocks_[layer];
  const auto [channels, height, width] = blocks.kernel.shape;
  for (int64_t index = 0; index < std::ssize(direction.kernel); ++index) {
    const int64_t plane = index / width / height;
    memory_.at(blocks.kernel, plane / channels, index / width % height, index % width, plane % channels) +=
        distance * direction.kernel[index];
  }
  for (size_t index = 0; index < direction.bias.size(); ++index)
    memory_.at(blocks.bias, index) += distance * direction.bias[index];
  for (size_t index = 0; index < direction.scale.size(); ++index)
    memory_.at(blocks.scale, index) += distance * direction.scale[index];
}

double PlainNetwork::objective() {
  for (const Kernel& kernel : forward_) run_kernel(kernel, memory_);
  double sum = 0;
  for (const kernel::YoloLoss& call : losses_) {
    for (int64_t index = 0; index < call.x.elements(); ++index)
      sum += memory_.at(call.x, index) * memory_.at(call.dx, index);
  }
  return sum;
}

double PlainNetwork::derivative(int layer, const LayerWeights& direction) {
  constexpr double step = 1e-8;
  move(layer, direction, step);
  const double ahead = objective();
  move(layer, direction, -2 * step);
  const double behind = objective();
  move(layer, direction, step);
  return (ahead - behind) / (2 * step);
}

std::vector<double> PlainNetwork::boxes() {
  std::vector<double> all;
  for (int64_t image = 0; image < truths_.images; ++image) {
    for (const kernel::YoloDecode& call : decodes_) {
      for (int64_t value = 0; value < call.boxes.shape.channels; ++value)
        all.push_back(memory_.at(call.boxes, image, 0, 0, value));
    }
  }
  return all;
}

}  // namespace snugnet::reference
