#include "step/lowering.hpp"

namespace snugnet {
namespace {

using Term = kernel::Strided::Term;

/// How many places the strides reach.
int64_t reach_of(const std::vector<int64_t>& lengths, const Strides& strides) {
  int64_t places = 1;
  for (size_t axis = 0; axis < lengths.size(); ++axis) places *= strides.steps[axis] != 0 ? lengths[axis] : 1;
  return places;
}

/// Emits the call so that y is zero wherever it does not reach.
void emit_whole(Pass& pass, kernel::Strided call, const std::vector<int64_t>& lengths,
                const std::array<Strides, 4>& strides) {
  call.keeps_rest = reach_of(lengths, strides.back()) < call.y.elements();
  if (call.keeps_rest) pass.emit(kernel::Clear{call.y});
  call.walk(lengths, strides);
  pass.emit(call);
}

/// Writes the gradient of one of a loop's operands. Those of sums and products are sums and products too, and so keep
/// no more than they need.
void emit_gradient(Pass& pass, const Loop& loop, std::span<const View> operands, size_t which, const View& dy,
                   const View& dx) {
  const Function& function = loop.function;
  const Strides& own = loop.reads[which];
  if (function.kind == Function::line || function.kind == Function::add) {
    const float slope = which == 0 ? function.slope_in_a(0, 0) : function.slope_in_b(0, 0);
    emit_whole(pass, {.function = {Function::line, slope}, .a = dy, .y = dx}, loop.lengths, {loop.writes, {}, {}, own});
  } else if (function.kind == Function::multiply) {
    emit_whole(pass, {.function = function, .a = dy, .b = operands[1 - which], .y = dx}, loop.lengths,
               {loop.writes, loop.reads[1 - which], {}, own});
  } else {
    const bool binary = function.is_binary();
    emit_whole(pass,
               {function, which == 0 ? Term::gradient_of_a : Term::gradient_of_b, false, operands[0],
                binary ? operands[1] : View{}, dy, dx},
               loop.lengths, {loop.reads[0], binary ? loop.reads[1] : Strides{}, loop.writes, own});
  }
}

/// Copies between two packed tensors, one of which may have more images and channels. Those become zero.
void emit_repadded(Pass& pass, const View& from, const View& to) {
  const auto strides = [](const View& view) {
    const auto [channels, height, width] = view.shape;
    return Strides{0, {height * width * channels, channels, 1}};
  };
  emit_whole(pass, {.a = from, .y = to},
             {std::min(from.images, to.images), to.shape.height * to.shape.width,
              std::min(from.shape.channels, to.shape.channels)},
             {strides(from), {}, {}, strides(to)});
}

}  // namespace

Backward lower(Pass& pass, const Input& /*input*/) {
  const TensorId node = pass.fused().lead;
  pass.guest().inputs[node] = pass.output();
  return [&pass, node] {
    const View dx = pass.guest().input_gradients[node] = pass.result_like(pass.output());
    const std::vector<View> terms = pass.gradients().terms(node);
    pass.emit(kernel::Sum{terms[0], terms.size() > 1 ? terms[1] : View{}, dx});
  };
}

Backward lower(Pass& pass, const Uniform& /*uniform*/) {
  pass.emit(kernel::Uniform{pass.layer(), pass.step().scalars, pass.output()});
  return {};
}

Backward lower(Pass& pass, const Strided& strided) {
  std::vector<View> operands;
  for (const TensorId input : pass.inputs()) operands.push_back(packed(pass, pass.storage().home(input)));
  size_t first = 0;
  for (const Loop& loop : strided.loops) {
    const bool binary = loop.function.is_binary();
    ensure(loop.reads.size() == (binary ? 2 : 1), "a loop has strides for each operand");
    kernel::Strided call = {loop.function, Term::value, loop.takes_largest, operands.at(first)};
    call.b = binary ? operands.at(first + 1) : View{};
    call.y = pass.output();
    call.keeps_rest = first > 0;
    call.walk(loop.lengths, {loop.reads[0], binary ? loop.reads[1] : Strides{}, {}, loop.writes});
    pass.emit(call);
    first += loop.reads.size();
  }

  return [&pass, &strided, operands] {
    const TensorId output = pass.fused().output;
    const View dy = packed(pass, pass.gradients().total(output, true), Role::gradient);
    pass.gradients().replace(output, dy);  // so that no input takes it for unshared, and adds into it
    size_t next = 0;
    for (const Loop& loop : strided.loops) {
      const auto own = std::span(operands).subspan(next, loop.reads.size());
      for (size_t which = 0; which < own.size(); ++which) {
        const TensorId input = pass.inputs()[next++];
        if (!loop.is_differentiable() || !pass.wants_gradient(input)) continue;
        const View dx = pass.tensor_like(own[which], Role::gradient);
        emit_gradient(pass, loop, own, which, dy, dx);
        pass.gradients().add(input, dx);
      }
    }
  };
}

Backward lower(Pass& pass, const Supply& supply) {
  const std::vector<Parameter>& parameters = pass.network().parameters;
  const auto id =
      static_cast<ParameterId>(std::ranges::find(parameters, supply.parameter, &Parameter::name) - parameters.begin());
  const View place = pass.step().parameters.at(id).view;
  const View staged = pass.tensor_like(place, Role::activation);
  emit_repadded(pass, packed(pass, pass.input()), staged);
  // A fused convolution fetches its weights while the kernel before it still runs, but never during a copy.
  pass.emit(kernel::Copy{staged, place});
  return [&pass, id, place] {
    const auto found = pass.guest().parameter_gradients.find(id);
    if (found == pass.guest().parameter_gradients.end() || !pass.wants_gradient(pass.inputs().front())) return;
    const View dx = pass.tensor_like(pass.input(), Role::gradient);
    emit_repadded(pass, found->second.reshaped(place.images, place.shape), dx);
    pass.gradients().add(pass.inputs().front(), dx);
  };
}

}  // namespace snugnet
