#include "step/lowering.hpp"
#include "step/padding.hpp"

namespace snugnet {
namespace {

using kernel::Direction;
using Kind = Parameter::Kind;

/// A copy, unless every pixel starts at a whole multiple of the target's channels.
View aligned(Pass& pass, const View& gradient) {
  const int64_t multiple = pass.step().target.channel_multiple;
  const bool is_aligned = gradient.pitch % multiple == 0 && gradient.offset % (multiple * size_of(gradient.type)) == 0;
  return is_aligned ? gradient : packed(pass, gradient, Role::gradient);
}

/// The node whose bias, or batch norm, comes just before the activation.
TensorId terms_node(const Pass& pass) { return pass.fused().norm.value_or(pass.fused().lead); }

bool uses_batch_statistics(const Pass& pass) {
  const auto* norm = pass.network().get_if<BatchNorm>(terms_node(pass));
  return norm != nullptr && !norm->frozen && pass.spec().training;
}

/// `sums` are the statistics' own, from zero, if the kernel that wrote z took them.
kernel::Terms channel_terms(Pass& pass, const View& z, const kernel::PartialSums& sums = {}) {
  const auto value = [&](Kind kind) { return pass.value_of(terms_node(pass), kind); };
  const auto* norm = pass.network().get_if<BatchNorm>(terms_node(pass));
  if (norm == nullptr) return {value(Kind::bias)};
  kernel::Terms terms = {value(Kind::bias), value(Kind::scale), value(Kind::running_mean),
                         value(Kind::running_variance), norm->epsilon};
  const View prior_bias =
      pass.fused().norm != pass.fused().lead ? pass.value_of(pass.fused().lead, Kind::bias) : View{};
  if (!uses_batch_statistics(pass)) {
    terms.prior_bias = prior_bias;
    return terms;
  }
  const int64_t channels = z.shape.channels;
  const View statistics = pass.float_vector(2 * channels);
  terms.mean = statistics.range(0, channels);
  terms.variance = statistics.range(channels, channels);
  const View origin = sums.memory ? View{} : z.first_pixel();
  pass.emit(kernel::BatchNormFinish{sums.memory ? sums : pass.reduce(kernel::BatchNormReduce{z, {}, origin}), origin,
                                    terms.mean, terms.variance, value(Kind::running_mean),
                                    value(Kind::running_variance), norm->momentum, prior_bias});
  return terms;
}

/// What adds to the gradients of the bias and the scale, but for its sums. Nothing if there is nothing to do.
std::optional<kernel::GradientFinish> finish_of(Pass& pass, const kernel::ActivationGradient& gradient) {
  const int64_t channels = gradient.x.shape.channels;
  const View dbias = pass.gradient_of(terms_node(pass), Kind::bias);
  const View dscale = pass.gradient_of(terms_node(pass), Kind::scale);
  const View lines = uses_batch_statistics(pass) ? pass.float_vector(2 * channels, Role::workspace) : View{};
  const View dprior_bias = gradient.terms.prior_bias ? pass.gradient_of(pass.fused().lead, Kind::bias) : View{};
  if (!dbias && !dscale && !lines && !dprior_bias) return std::nullopt;
  return kernel::GradientFinish{{}, gradient.terms, channels, dbias, dscale, lines, dprior_bias};
}

/// Emits that. Returns the lines through the statistics, if z moves those.
View terms_backward(Pass& pass, const kernel::ActivationGradient& gradient) {
  std::optional<kernel::GradientFinish> finish = finish_of(pass, gradient);
  if (!finish) return {};
  const std::optional<kernel::PartialSums> taken = pass.gradients().sums(pass.fused().output);
  finish->sums = taken ? *taken : pass.reduce(kernel::GradientReduce{gradient});
  pass.emit(*finish);
  return finish->through_statistics;
}

/// Turns z into its gradient.
void activate_backward(Pass& pass, const kernel::Terms& terms, const View& z) {
  const kernel::ActivationGradient gradient = gradient_before(pass, pass.fused().activation, terms, z);
  const bool in_one_pass =
      pass.step().target.fuses && !uses_batch_statistics(pass) && !pass.gradients().sums(pass.fused().output);
  if (auto finish = in_one_pass ? finish_of(pass, gradient) : std::nullopt) {
    finish->sums = pass.reduce(kernel::FusedActivateBackward{gradient});
    return pass.emit(*finish);
  }
  pass.emit(kernel::ActivateBackward{gradient, terms_backward(pass, gradient)});
}

/// `call` has the convolution, and what gives its gradient.
void fused_backward(Pass& pass, kernel::FusedConvolveBackward call) {
  Gradients& gradients = pass.gradients();
  const TensorId input = pass.inputs().front();
  if (pass.wants_gradient(input)) {
    if (!gradients.terms(input).empty()) call.earlier = aligned(pass, gradients.total(input));
    const bool in_place = call.earlier && call.earlier == gradients.unshared_term(input, true);
    call.dx = in_place ? call.earlier : pass.tensor_like(call.input.x, Role::gradient);
    gradients.replace(input, call.dx);
  }
  call.shares = pass.step().target.shares(call);
  if (call.dx && call.input.terms.bias && pass.fusion().is_first_reader(pass.fused(), input))
    call.sums = gradients.sums(input).emplace(pass.partial_sums(call.dx, call.shares)).memory;
  const View total = pass.gradient_of(pass.fused().lead, Kind::weight);
  if (total) call.dweights = pass.float_vector(call.shares * total.elements(), Role::workspace);
  pass.emit(call);
  if (total) pass.emit(kernel::Accumulate{call.dweights, total, pass.step().loss_scale});
}

bool is_transposed(const Pass& pass) {
  const auto* convolution = pass.network().get_if<Convolution>(pass.fused().lead);
  return convolution != nullptr && convolution->transposed;
}

/// In `call`, x is the layer's input and y its output. A transposed convolution is an ordinary one run backward.
void emit_convolve(Pass& pass, kernel::Convolve call) {
  if (is_transposed(pass)) {
    std::swap(call.x, call.y);
    if (call.direction != Direction::weight_gradient)
      call.direction = call.direction == Direction::forward ? Direction::input_gradient : Direction::forward;
  }
  pass.emit(call);
}

void convolve_backward(Pass& pass, kernel::Convolve convolve) {
  // The weight's gradient comes first, since it is often the last to read x.
  if (const View total = pass.gradient_of(pass.fused().lead, Kind::weight)) {
    kernel::Convolve for_weight = convolve;
    for_weight.direction = Direction::weight_gradient;
    for_weight.weights = pass.tensor_like(convolve.weights, Role::gradient);
    emit_convolve(pass, for_weight);
    pass.emit(kernel::Accumulate{for_weight.weights, total, pass.step().loss_scale});
  }

  const TensorId input = pass.inputs().front();
  if (!pass.wants_gradient(input)) return;
  // Two terms must be summed to make room anyway. Adding into that sum spares a chain of concats every other one.
  if (pass.gradients().terms(input).size() == 2) pass.gradients().total(input, true);
  const View earlier = is_transposed(pass) ? View{} : pass.gradients().unshared_term(input, true);
  const View dx = earlier ? earlier : pass.tensor_like(pass.input(), Role::gradient);
  convolve.direction = Direction::input_gradient;
  convolve.accumulate = static_cast<bool>(earlier);
  convolve.x = dx.reshaped(dx.images, convolve.x.shape);
  emit_convolve(pass, convolve);
  if (!earlier) pass.gradients().add(input, dx);
}

/// Returns the sums for the batch's statistics, if it takes them.
kernel::PartialSums convolve_forward(Pass& pass, const kernel::Convolve& convolve, const kernel::Activated& input) {
  if (!pass.fusion().fuses_forward(pass.fused())) {
    emit_convolve(pass, convolve);
    return {};
  }
  kernel::FusedConvolve call = {convolve.window, convolve.groups, input, convolve.weights, convolve.y};
  if (uses_batch_statistics(pass) && pass.step().target.may_sum_from_zero(call.y.type))
    call.sums = pass.partial_sums(call.y, pass.step().target.shares(call));
  pass.emit(call);
  return call.sums;
}

/// Keeps its input and z, the bare convolution. The backward pass redoes batch norm and the activation from z. Where
/// the output tells as much as z, or its readers work it out themselves, the two are one tensor.
Backward convolve_and_activate(Pass& pass, kernel::Convolve convolve) {
  const Fused& fused = pass.fused();
  const bool learns = pass.wants_gradient(terms_node(pass));
  const bool deferred = pass.fusion().defers(fused.output);
  const bool linear = !fused.norm && fused.activation == Activation::linear;  // then z's gradient is y's
  const bool y_tells_all = !fused.norm && fused.activation.slope_survives() && !fused.residual;
  const View y = pass.output();
  const bool in_place = y.packed() && (deferred || y_tells_all || linear || !learns);
  const View z = convolve.y = in_place ? y : pass.tensor_like(y, Role::activation);
  kernel::Activated input = pass.activated(pass.inputs().front());
  input.x = convolve.x;

  const kernel::Terms terms = channel_terms(pass, z, convolve_forward(pass, convolve, input));
  const View residual = fused.residual ? pass.storage().home(*fused.residual) : View{};
  if (deferred) {
    pass.defer_output({z, fused.activation, terms});
  } else if (!linear || terms.bias || residual || !in_place) {
    pass.emit(kernel::Activate{fused.activation, terms, z, residual, y});
  }

  const kernel::Terms kept = in_place && !deferred ? kernel::Terms{} : terms;
  return [=, &pass, &fused]() mutable {
    const auto dy = [&] { return pass.gradients().total(fused.output); };
    if (fused.residual) pass.gradients().add(*fused.residual, dy());
    if (!learns) return;
    const bool fuses = pass.fusion().fuses_backward(fused);
    kernel::FusedConvolveBackward call = {convolve.window, convolve.groups, input, convolve.weights};
    if (linear) {
      convolve.y = call.dy = fuses ? aligned(pass, dy()) : packed(pass, dy(), Role::gradient);
      terms_backward(pass, {Activation::linear, {}, call.dy, call.dy});
    } else if (fuses && fused.activation.is_fusable()) {
      call.output = {z, fused.activation, kept};
      call.dy = aligned(pass, dy());
      call.through_statistics = terms_backward(pass, {fused.activation, kept, z, call.dy});
    } else {
      activate_backward(pass, kept, call.dy = z);
    }
    fuses ? fused_backward(pass, call) : convolve_backward(pass, convolve);
  };
}

}  // namespace

Backward lower(Pass& pass, const Convolution& convolution) {
  return convolve_and_activate(pass, {Direction::forward,
                                      convolution.window,
                                      stored_groups(convolution, pass.output().shape),
                                      packed(pass, pass.input()),
                                      pass.value_of(pass.fused().lead, Kind::weight),
                                      {},
                                      false,
                                      convolution.allows_tf32});
}

/// A 1x1 convolution, with each image as one pixel.
Backward lower(Pass& pass, const Linear& /*linear*/) {
  const auto flat = [](const View& view) { return view.reshaped(view.images, {values_in(view.shape), 1, 1}); };
  const View weight = pass.value_of(pass.fused().lead, Kind::weight);
  return convolve_and_activate(pass, {Direction::forward, {}, 1, flat(packed(pass, pass.input())), flat(weight)});
}

/// Keeps its input.
Backward lower(Pass& pass, const LocallyConnected& local) {
  const TensorId node = pass.fused().lead;
  const auto size = static_cast<int>(local.size);
  const View x = pass.input();
  const View weight = pass.value_of(node, Kind::weight);
  const View bias = pass.value_of(node, Kind::bias);
  const auto forward = [&](const View& z) {
    pass.emit(kernel::LocallyConnected{Direction::forward, size, x, weight, bias, z});
  };
  return activated(pass, pass.fused().activation, forward, [=, &pass](const View& dz) {
    const View dweight = pass.gradient_of(node, Kind::weight);
    const View dbias = pass.gradient_of(node, Kind::bias);
    if (dweight || dbias) {
      const View both =
          pass.tensor_like(weight.reshaped(1, {weight.elements() + bias.elements(), 1, 1}), Role::gradient);
      const View& loss_scale = pass.step().loss_scale;
      pass.emit(kernel::LocallyConnected{Direction::weight_gradient, size, x, both, {}, dz});
      if (dweight) pass.emit(kernel::Accumulate{both.range(0, weight.elements()), dweight, loss_scale});
      if (dbias) pass.emit(kernel::Accumulate{both.range(weight.elements(), bias.elements()), dbias, loss_scale});
    }
    pass.add_gradient(pass.inputs().front(), [&](const View& dx) {
      return kernel::LocallyConnected{Direction::input_gradient, size, dx, weight, {}, dz};
    });
  });
}

/// Keeps a copy of its input, which becomes the gradient.
Backward lower(Pass& pass, const BatchNorm& /*norm*/) {
  const View x = pass.input();
  const View z = pass.wants_gradient(pass.fused().lead) ? pass.tensor_like(x, Role::activation) : x;
  if (z != x) pass.emit(kernel::Sum{x, {}, z});
  const kernel::Terms terms = channel_terms(pass, z);
  pass.emit(kernel::Activate{pass.fused().activation, terms, z, {}, pass.output()});
  return [=, &pass] {
    activate_backward(pass, terms, z);
    pass.gradients().add(pass.inputs().front(), z);
  };
}

/// Keeps its input.
Backward lower(Pass& pass, const LayerNorm& norm) {
  const TensorId node = pass.fused().lead;
  const View x = packed(pass, pass.input());
  const View scale = pass.value_of(node, Kind::scale);
  pass.emit(kernel::LayerNorm{norm.epsilon, x, scale, pass.value_of(node, Kind::bias), pass.output()});
  return [=, &pass] {
    kernel::LayerNormBackward call = {norm.epsilon, x, scale,
                                      packed(pass, pass.gradients().total(node, true), Role::gradient),
                                      pass.tensor_like(x, Role::gradient)};
    const int64_t length = pass.step().target.shares(call) * x.shape.channels;
    call.dscale = pass.float_vector(length, Role::workspace);
    call.dbias = pass.float_vector(length, Role::workspace);
    pass.emit(call);
    for (const auto& [kind, shares] : {std::pair(Kind::scale, call.dscale), {Kind::bias, call.dbias}}) {
      if (const View total = pass.gradient_of(node, kind))
        pass.emit(kernel::Accumulate{shares, total, pass.step().loss_scale});
    }
    pass.gradients().add(pass.inputs().front(), call.dx);
  };
}

}  // namespace snugnet
