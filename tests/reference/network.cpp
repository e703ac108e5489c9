#include "reference/network.hpp"

#include "base/overloaded.hpp"

namespace snugnet::reference {

PlainNetwork::PlainNetwork(const Network& network, const Weights& weights, const MiniBatch& batch, bool training)
    : training_(training),
      tensors_(network),
      scalars_(memory_.add_structure(batch.scalars)),
      loss_(memory_.add_vector({0})),
      loss_share_(1 / static_cast<float>(std::max<size_t>(network.heads().size(), 1))) {
  const Shapes shapes = infer_shapes(network);
  for (TensorId tensor = network_input; tensor < network.node_count(); ++tensor) {
    tensors_[tensor] = memory_.add(DataType::fp32, batch.images, shapes[tensor]);
  }
  load(network, batch);
  for (TensorId node = 0; node < network.node_count(); ++node) {
    add_parameters(network, node, weights);
    if (network.get_if<Output>(node) != nullptr) {
      add_output(tensors_[network.nodes[node].inputs.front()], batch);
    } else if (const auto* head = network.get_if<AnchorFreeHead>(node)) {
      add_anchor_free(*head, network.nodes[node].inputs);
    } else {
      is_head(network.nodes[node].operation) ? add_head(network, node) : add_node(network, node);
    }
  }
  for (const Kernel& kernel : forward_) run_kernel(kernel, memory_);
  for (const Kernel& kernel : heads_) run_kernel(kernel, memory_);
}

void PlainNetwork::load(const Network& network, const MiniBatch& batch) {
  const View bytes = memory_.add(DataType::uint8, batch.images, network.input);
  fill(memory_, bytes, [&](int64_t index) { return batch.pixels[index]; });
  const auto& [mean, deviation, standardised] = network.scaling;
  const View moments =
      standardised ? memory_.add(DataType::fp32, batch.images, {2 * network.input.channels, 1, 1}) : View{};
  if (moments) run(kernel::ImageMoments{bytes, moments}, memory_);
  const View images = tensors_[network_input];
  run(kernel::LoadScaled{{}, bytes, moments, images}, memory_);
  for (int64_t index = 0; index < images.elements(); ++index) {
    const size_t channel = index % images.shape.channels;
    double& value = memory_.at(images, index);
    value = (value - mean[channel % mean.size()]) / deviation[channel % deviation.size()];
  }

  if (network.heads().empty()) return;
  const bool boxes = targets_of(network.nodes.back().operation) == Targets::boxes;
  const auto length = static_cast<int64_t>(boxes ? batch.targets.size() * sizeof(TargetBox) : batch.outputs.size());
  targets_ = memory_.add(boxes ? DataType::uint8 : DataType::fp32, batch.images, {length / batch.images, 1, 1});
  for (size_t index = 0; boxes && index < batch.targets.size(); ++index)
    memory_.store(targets_, batch.targets[index], index);
  if (!boxes) fill(memory_, targets_, [&](int64_t index) { return batch.outputs[index]; });
}

void PlainNetwork::add_parameters(const Network& network, TensorId node, const Weights& weights) {
  for (const ParameterId id : network.nodes[node].parameters) {
    if (id < parameters_.size()) continue;
    const Parameter& parameter = network.parameters[id];
    const std::vector<int64_t>& lengths = parameter.shape;
    const Shape filter = lengths.size() == 2   ? tensors_[network.nodes[node].inputs.front()].shape
                         : lengths.size() == 4 ? Shape{lengths[1], lengths[2], lengths[3]}
                         : lengths.size() == 5 ? Shape{1, lengths[3], lengths[4]}
                                               : Shape{parameter.elements(), 1, 1};
    parameters_.push_back(memory_.add(DataType::fp32, parameter.elements() / values_in(filter), filter));
    for (int64_t index = 0; index < parameter.elements(); ++index) memory_.at(parameters_.back(), index) = 0;
    move(id, weights.values[id], 1);
  }
}

void PlainNetwork::add_batch_norm(const BatchNorm& norm, kernel::Terms terms, const View& x, const View& y) {
  if (training_ && !norm.frozen) {
    const kernel::PartialSums sums = memory_.add_partial_sums(x);
    terms.mean = memory_.add(DataType::fp32, 1, terms.mean.shape);
    terms.variance = memory_.add(DataType::fp32, 1, terms.mean.shape);
    forward_.emplace_back(kernel::BatchNormReduce{x, sums, x.first_pixel()});
    forward_.emplace_back(kernel::BatchNormFinish{sums, x.first_pixel(), terms.mean, terms.variance});
  }
  forward_.emplace_back(kernel::Activate{Activation::linear, terms, x, {}, y});
}

void PlainNetwork::add_node(const Network& network, TensorId node) {
  using kernel::Direction;
  using Kind = Parameter::Kind;
  const std::vector<TensorId>& inputs = network.nodes[node].inputs;
  const View x = tensors_[inputs.front()];
  const View y = tensors_[node];
  const auto own = [&](Kind kind) {
    const std::optional<ParameterId> id = network.parameter_of(node, kind);
    return id ? parameters_[*id] : View{};
  };
  const auto emit = [&](const Kernel& kernel) { forward_.push_back(kernel); };
  const auto walk = [&](const Window& window) { return kernel::walk_of(window, x.shape.size(), y.shape.size()); };
  const auto convolve = [&](const Window& window, int64_t groups) {
    emit(kernel::Convolve{Direction::forward, window, groups, x, own(Kind::weight), y});
    emit(kernel::Activate{Activation::linear, {own(Kind::bias)}, y, {}, y});
  };
  const Overloaded add = {
      [&](const Convolution& convolution) {
        if (!convolution.transposed) return convolve(convolution.window, convolution.groups);
        emit(kernel::Convolve{Direction::input_gradient, convolution.window, convolution.groups, y, own(Kind::weight),
                              x});
        emit(kernel::Activate{Activation::linear, {own(Kind::bias)}, y, {}, y});
      },
      [&](const LayerNorm& norm) {
        emit(kernel::LayerNorm{norm.epsilon, x, own(Kind::scale), own(Kind::bias), y});
      },
      [&](const Resize& resize) {
        emit(kernel::Resize{resize.walk(x.shape, false), x, y});
      },
      [&](const Strided& strided) {
        size_t first = 0;
        for (const Loop& loop : strided.loops) {
          const bool binary = loop.function.is_binary();
          kernel::Strided call = {.function = loop.function, .a = tensors_[inputs.at(first)], .y = y};
          if (binary) call.b = tensors_[inputs.at(first + 1)];
          call.walk(loop.lengths, {loop.reads[0], binary ? loop.reads[1] : Strides{}, {}, loop.writes});
          emit(call);
          first += loop.reads.size();
        }
      },
      [&](const Linear&) { convolve({x.shape.size()}, 1); },
      [&](const LocallyConnected& local) {
        emit(kernel::LocallyConnected{Direction::forward, static_cast<int>(local.size), x, own(Kind::weight),
                                      own(Kind::bias), y});
      },
      [&](const BatchNorm& norm) {
        add_batch_norm(
            norm,
            {own(Kind::bias), own(Kind::scale), own(Kind::running_mean), own(Kind::running_variance), norm.epsilon}, x,
            y);
      },
      [&](const Nonlinearity& nonlinearity) {
        emit(kernel::Activate{nonlinearity.activation, {}, x, {}, y});
      },
      [&](const NormaliseChannels& normalise) {
        emit(kernel::NormaliseChannels{{x, y}, normalise.softmax});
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
      [&](const Slice& slice) {
        emit(kernel::Sum{x.channels(x.shape.channels / slice.parts * slice.first, y.shape.channels), {}, y});
      },
      [&](const Concat&) {
        int64_t filled = 0;
        for (const TensorId input : inputs) {
          emit(kernel::Sum{tensors_[input], {}, y.channels(filled, tensors_[input].shape.channels)});
          filled += tensors_[input].shape.channels;
        }
      },
      [&](const Add&) {
        emit(kernel::Clear{y});
        for (const TensorId input : inputs) emit(kernel::Sum{y, tensors_[input], y});
      },
      [&](const Subsample&) {
        emit(kernel::Overlay{{}, x, y});
      },
      [&](const Multiply&) {
        emit(kernel::Multiply{{tensors_[inputs[1]]}, x, y});
      },
      [&](const Upsample& upsample) {
        const Size square = {upsample.factor, upsample.factor};
        emit(kernel::Upsample{kernel::walk_of({square, square}, y.shape.size(), x.shape.size()), upsample.gain, x, y});
      },
      [&](const Dropout& dropout) {
        emit(kernel::Drop{training_ ? dropout.probability : 0, network.nodes[node].layer, scalars_, x, y});
      },
      [](const auto&) { ensure(false, "the reference knows the operation"); }};
  std::visit(add, network.nodes[node].operation);
}

void PlainNetwork::add_head(const Network& network, TensorId node) {
  const Operation& operation = network.nodes[node].operation;
  const View x = tensors_[network.nodes[node].inputs.front()];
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

void PlainNetwork::add_anchor_free(const AnchorFreeHead& head, const std::vector<TensorId>& inputs) {
  kernel::Levels x, dx;
  const auto take = [&](TensorId input) {
    const View own = tensors_[input];
    return inputs_and_gradients_.emplace_back(own, memory_.add(own.type, own.images, own.shape));
  };
  for (int level = 0; level < pyramid_levels; ++level) {
    std::tie(x.distances[level], dx.distances[level]) = take(inputs[level]);
    std::tie(x.classes[level], dx.classes[level]) = take(inputs[pyramid_levels + level]);
  }
  outputs_.push_back(memory_.add(DataType::fp32, x.images(), {x.cells() / x.images() * (5 + head.classes), 1, 1}));
  heads_.emplace_back(kernel::AnchorFreeLoss{head.loss, head.classes, loss_share_, x, dx, targets_, {}, loss_});
  heads_.emplace_back(kernel::AnchorFreeDecode{head.classes, x, outputs_.back()});
}

void PlainNetwork::add_output(const View& x, const MiniBatch& batch) {
  const View dx = memory_.add(x.type, x.images, x.shape);
  fill(memory_, dx, [&](int64_t index) { return batch.output_gradients[plain_outputs_.size()][index]; });
  inputs_and_gradients_.emplace_back(x, dx);
  plain_outputs_.push_back(x);
}

void PlainNetwork::move(ParameterId parameter, std::span<const float> direction, double distance) {
  const View& view = parameters_[parameter];
  const auto [channels, height, width] = view.shape;
  for (int64_t index = 0; index < std::ssize(direction); ++index) {
    const int64_t plane = index / width / height;
    memory_.at(view, plane / channels, index / width % height, index % width, plane % channels) +=
        distance * direction[index];
  }
}

double PlainNetwork::objective() {
  for (const Kernel& kernel : forward_) run_kernel(kernel, memory_);
  double sum = 0;
  for (const auto& [x, dx] : inputs_and_gradients_) {
    for (int64_t index = 0; index < x.elements(); ++index) sum += memory_.at(x, index) * memory_.at(dx, index);
  }
  return sum;
}

double PlainNetwork::derivative(ParameterId parameter, std::span<const float> direction) {
  constexpr double step = 1e-8;
  move(parameter, direction, step);
  const double ahead = objective();
  move(parameter, direction, -2 * step);
  const double behind = objective();
  move(parameter, direction, step);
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

std::vector<std::vector<double>> PlainNetwork::plain_outputs() {
  std::vector<std::vector<double>> all;
  for (const View& output : plain_outputs_) {
    std::vector<double>& values = all.emplace_back();
    for (int64_t index = 0; index < output.elements(); ++index) values.push_back(memory_.at(output, index));
  }
  return all;
}

}  // namespace snugnet::reference
