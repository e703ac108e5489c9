#include "backend/cpu/unfusing.hpp"

#include "backend/cpu/widening.hpp"

namespace snugnet::cpu {

Unfusing::Unfusing(const Kernel& kernel, BufferId workspace, Bytes offset) : workspace_(workspace), end_(offset) {
  std::visit([this](const auto& call) { add_parts(call); }, kernel);
}

View Unfusing::tensor_like(const View& model) {
  const View tensor = {workspace_, end_, model.type, model.images, model.shape, model.shape.channels};
  end_ += round_up(tensor.extent(), cache_line);
  return tensor;
}

View Unfusing::written_out(const kernel::Activated& tensor) {
  if (tensor.is_plain()) return tensor.x;
  const View y = tensor_like(tensor.x);
  parts_.emplace_back(kernel::Activate{tensor.activation, tensor.terms, tensor.x, {}, y});
  return y;
}

void Unfusing::add_parts(const kernel::FusedConvolve& call) {
  const View x = written_out(call.input);
  parts_.emplace_back(kernel::Convolve{kernel::Direction::forward, call.window, call.groups, x, call.weights, call.y});
  if (call.sums.memory) parts_.emplace_back(kernel::BatchNormReduce{call.y, call.sums});
}

void Unfusing::add_parts(const kernel::FusedConvolveBackward& call) {
  const auto& [z, activation, terms] = call.output;
  const View dz = tensor_like(call.dy);
  parts_.emplace_back(kernel::Sum{z ? z : call.dy, {}, dz});
  if (z) parts_.emplace_back(kernel::ActivateBackward{{activation, terms, dz, call.dy}, call.through_statistics});
  if (call.dweights) {
    const View x = written_out(call.input);
    const View gradient = tensor_like(call.weights);
    parts_.emplace_back(
        kernel::Convolve{kernel::Direction::weight_gradient, call.window, call.groups, x, gradient, dz});
    parts_.emplace_back(kernel::Clear{call.dweights});
    parts_.emplace_back(kernel::Accumulate{gradient, call.dweights.range(0, gradient.elements())});
  }
  if (!call.dx) return;
  const View dx = tensor_like(call.dx);
  parts_.emplace_back(
      kernel::Convolve{kernel::Direction::input_gradient, call.window, call.groups, dx, call.weights, dz});
  parts_.emplace_back(kernel::Sum{dx, call.earlier, call.dx});
  if (!call.sums) return;
  parts_.emplace_back(kernel::GradientReduce{{call.input.activation, call.input.terms, call.input.x, call.dx},
                                             {call.sums, call.shares, dx.pixels()}});
}

void Unfusing::add_parts(const kernel::FusedActivateBackward& call) {
  if (!call.addend.x) parts_.emplace_back(kernel::GradientReduce{call, call.sums});
  parts_.emplace_back(kernel::ActivateBackward{call});
  if (call.addend.x)
    parts_.emplace_back(
        kernel::GradientReduce{{Activation::linear, call.addend.terms, call.addend.x, call.x}, call.sums});
}

void Unfusing::add_parts(const kernel::SumPixels& call) {
  if (!call.a.is_plain()) parts_.emplace_back(kernel::SumPixels{call.gain, {written_out(call.a)}, call.b, call.y});
}

void Unfusing::add_parts(const kernel::Multiply& call) {
  if (call.input.is_plain()) return;
  parts_.emplace_back(kernel::Multiply{{written_out(call.input)}, call.gate, call.y, call.addend, call.gain});
}

}  // namespace snugnet::cpu
