#include "reference/network.hpp"

#include "base/overloaded.hpp"

namespace snugnet::reference {

PlainNetwork::PlainNetwork(const Network& network, const Weights& weights, const MiniBatch& batch, bool training)
    : training_(training),
      tensors_(network),
      blocks_(network),
      scalars_(memory_.add_structure(batch.scalars)),
      loss_(memory_.add_vector({0})),
      loss_share_(1 / static_cast<float>(network.heads().size())) {
  const Shapes shapes = infer_shapes(network);
  for (TensorId tensor = network_input; tensor < network.layer_count(); ++tensor) {
    tensors_[tensor] = memory_.add(DataType::fp32, batch.images, shapes[tensor]);
  }
  load(network, batch);
  for (int index = 0; index < network.layer_count(); ++index) {
    add_blocks(network, index, weights.layers[index]);
    task_of(network.layers[index].operation) ? add_head(network, index) : add_layer(network, index);
  }
  for (const Kernel& kernel : forward_) run_kernel(kernel, memory_);
  for (const Kernel& kernel : heads_) run_kernel(kernel, memory_);
}

void PlainNetwork::load(const Network& network, const MiniBatch& batch) {
  const View bytes = memory_.add(DataType::uint8, batch.images, network.input);
  fill(memory_, bytes, [&](int64_t index) { return batch.pixels[index]; });
  const auto& [gain, offset, standardised] = network.scaling;
  const View moments =
      standardised ? memory_.add(DataType::fp32, batch.images, {2 * network.input.channels, 1, 1}) : View{};
  if (moments) run(kernel::ImageMoments{bytes, moments}, memory_);
  run(kernel::LoadScaled{{gain, offset}, bytes, moments, tensors_[network_input]}, memory_);

  const bool boxes = network.task() == Task::detection;
  const auto length = static_cast<int64_t>(boxes ? batch.targets.size() * sizeof(TargetBox) : batch.outputs.size());
  targets_ = memory_.add(boxes ? DataType::uint8 : DataType::fp32, batch.images, {length / batch.images, 1, 1});
  for (size_t index = 0; boxes && index < batch.targets.size(); ++index)
    memory_.store(targets_, batch.targets[index], index);
  if (!boxes) fill(memory_, targets_, [&](int64_t index) { return batch.outputs[index]; });
}

void PlainNetwork::add_blocks(const Network& network, int index, const LayerWeights& weights) {
  const std::optional<Filters> filters = filters_of(network, infer_shapes(network), index);
  if (const std::optional<int> owner = network.layers[index].shares_with) {
    blocks_[index] = blocks_[*owner];
  } else if (filters) {
    const auto vector = [&](const std::vector<float>& values) {
      return values.empty() ? View{} : memory_.add_vector({values.begin(), values.end()});
    };
    blocks_[index] = {
        memory_.add(DataType::fp32, filters->count, filters->kernel),
        {vector(weights.bias), vector(weights.scale), vector(weights.mean), vector(weights.variance), 1e-5F}};
    move(index, {.kernel = weights.kernel}, 1);
  }
}

void PlainNetwork::activate(const View& y, Activation activation, const kernel::Terms& terms) {
  if (terms.scale && training_) {
    const kernel::PartialSums sums = memory_.add_partial_sums(y);
    forward_.emplace_back(kernel::BatchNormReduce{y, sums});
    forward_.emplace_back(kernel::BatchNormFinish{sums, y.first_pixel(), terms.mean, terms.variance});
  }
  forward_.emplace_back(
      kernel::Activate{mixes_channels(activation) ? Activation::linear : activation, terms, y, {}, y});
  if (mixes_channels(activation)) forward_.emplace_back(kernel::NormaliseChannels{{y, y}, activation});
}

void PlainNetwork::add_layer(const Network& network, int index) {
  using kernel::Direction;
  const std::vector<TensorId>& inputs = network.layers[index].inputs;
  const View x = tensors_[inputs.front()];
  const View y = tensors_[index];
  const Blocks& own = blocks_[index];
  const auto emit = [&](const Kernel& kernel) { forward_.push_back(kernel); };
  const auto walk = [&](const Window& window) { return kernel::walk_of(window, x.shape.size(), y.shape.size()); };
  const Overloaded add = {
      [&](const Convolution& convolution) {
        emit(kernel::Convolve{Direction::forward, convolution.window, convolution.groups, x, own.kernel, y});
        activate(y, convolution.activation, own.terms);
      },
      [&](const Connected& connected) {
        emit(kernel::Convolve{Direction::forward, {x.shape.size()}, 1, x, own.kernel, y});
        activate(y, connected.activation, own.terms);
      },
      [&](const LocalFilter& local) {
        emit(kernel::LocallyConnected{Direction::forward, static_cast<int>(local.size), x, own.kernel, own.terms.bias,
                                      y});
        activate(y, local.activation);
      },
      [&](const BatchNorm&) {
        emit(kernel::Sum{x, {}, y});
        activate(y, Activation::linear, own.terms);
      },
      [&](const Nonlinearity& layer) {
        emit(kernel::Sum{x, {}, y});
        activate(y, layer.activation);
      },
      [&](const LocalResponse& response) {
        emit(kernel::Lrn{{x, y}, response.rule});
      },
      [&](const MaxPool& pool) {
        emit(kernel::Pool{walk(pool.window), x, y});
      },
      [&](const AveragePool& pool) {
        emit(kernel::Average{{x, y}, walk(pool.window), pool.counts_padding});
      },
      [&](const GlobalAverage&) {
        emit(kernel::Average{{x, y}, walk({x.shape.size()})});
      },
      [&](const SpaceToDepth& fold) {
        emit(kernel::SpaceToDepth{{x, y}, fold.lattice(x.shape)});
      },
      [&](const Crop& crop) {
        emit(kernel::Cut{crop.flip, crop.signed_values ? Line{2, -1} : Line{}, training_ ? scalars_ : View{}, x, y});
      },
      [&](const Concat& concat) {
        int64_t filled = 0;
        for (const TensorId input : inputs) {
          const int64_t channels = tensors_[input].shape.channels / concat.parts;
          emit(kernel::Sum{
              tensors_[input].channels(concat.part * channels, channels), {}, y.channels(filled, channels)});
          filled += channels;
        }
      },
      [&](const Add& sum) {
        emit(kernel::Clear{y});
        for (const TensorId input : inputs) emit(kernel::Overlay{y, tensors_[input], y});
        activate(y, sum.activation);
      },
      [&](const Gate& gate) {
        emit(kernel::Multiply{tensors_[inputs[1]], x, y});
        activate(y, gate.activation);
      },
      [&](const Upsample& upsample) {
        const Size square = {upsample.factor, upsample.factor};
        emit(kernel::Upsample{kernel::walk_of({square, square}, y.shape.size(), x.shape.size()), upsample.gain, x, y});
      },
      [&](const Dropout& dropout) {
        emit(kernel::Drop{training_ ? dropout.probability : 0, index, scalars_, x, y});
      },
      [](const auto&) { ensure(false, "the reference knows the layer"); }};
  std::visit(add, network.layers[index].operation);
}

void PlainNetwork::add_head(const Network& network, int index) {
  const Operation& operation = network.layers[index].operation;
  const View x = tensors_[network.layers[index].inputs.front()];
  const kernel::Loss loss = {loss_share_, x, targets_, {}, memory_.add(x.type, x.images, x.shape), loss_, scalars_};
  const auto decode = [&](int64_t length) {
    return kernel::Decode{x, outputs_.emplace_back(memory_.add(x.type, x.images, {length, 1, 1}))};
  };
  inputs_and_gradients_.emplace_back(x, loss.dx);
  if (const auto* yolo = std::get_if<YoloHead>(&operation)) {
    const YoloGrid grid = yolo->grid(x.shape.size(), network.input.size());
    heads_.emplace_back(kernel::YoloLoss{grid, yolo->loss, loss_share_, x, targets_, {}, loss.dx, loss_});
    heads_.emplace_back(kernel::YoloDecode{grid, x, decode(grid.slots_per_image() * grid.values_per_box()).outputs});
  } else if (const auto* region = std::get_if<RegionHead>(&operation)) {
    heads_.emplace_back(kernel::RegionLoss{loss, region->grid(x.shape.size()), region->rules, x.images});
    heads_.emplace_back(kernel::RegionDecode{decode(values_in(x.shape)), region->grid(x.shape.size()), region->rules});
  } else if (const auto* softmax = std::get_if<ClassHead>(&operation)) {
    heads_.emplace_back(kernel::ClassLoss{loss, softmax->rules});
    heads_.emplace_back(kernel::ClassDecode{decode(values_in(x.shape)), softmax->rules.temperature});
  } else {
    heads_.emplace_back(kernel::JointLoss{loss});
    heads_.emplace_back(kernel::JointDecode{decode(values_in(x.shape))});
  }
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
    memory_.at(blocks.terms.bias, index) += distance * direction.bias[index];
  for (size_t index = 0; index < direction.scale.size(); ++index)
    memory_.at(blocks.terms.scale, index) += distance * direction.scale[index];
}

double PlainNetwork::objective() {
  for (const Kernel& kernel : forward_) run_kernel(kernel, memory_);
  double sum = 0;
  for (const auto& [x, dx] : inputs_and_gradients_) {
    for (int64_t index = 0; index < x.elements(); ++index) sum += memory_.at(x, index) * memory_.at(dx, index);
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

std::vector<double> PlainNetwork::outputs() {
  std::vector<double> all;
  for (int64_t image = 0; image < targets_.images; ++image) {
    for (const View& outputs : outputs_) {
      for (int64_t value = 0; value < outputs.shape.channels; ++value)
        all.push_back(memory_.at(outputs, image, 0, 0, value));
    }
  }
  return all;
}

}  // namespace snugnet::reference
