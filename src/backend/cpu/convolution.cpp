#include "backend/cpu/convolution.hpp"

#include <oneapi/dnnl/dnnl.hpp>

#include "backend/cpu/widening.hpp"

namespace snugnet::cpu {
namespace {

using kernel::ConvolutionProblem;
using kernel::Direction;
using Layout = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;

const dnnl::engine& cpu_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

dnnl::primitive_attr own_scratchpad() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

Layout image_layout(int64_t images, const Shape& shape) {
  return {{images, shape.channels, shape.height, shape.width}, dnnl::memory::data_type::f32, Tag::nhwc};
}

Layout weights_layout(const ConvolutionProblem& problem, bool as_stored) {
  const int64_t groups = problem.groups;
  dnnl::memory::dims dimensions = {problem.y.channels / groups, problem.x.channels / groups, problem.window.size.height,
                                   problem.window.size.width};
  if (groups > 1) dimensions.insert(dimensions.begin(), groups);
  const Tag stored = groups > 1 ? Tag::gohwi : Tag::ohwi;
  return {dimensions, dnnl::memory::data_type::f32, as_stored ? stored : Tag::any};
}

/// oneDNN 3 merged version 2's two descriptors into one. `hint` is the forward description, or nothing.
template <class Primitive, class... Hint, class... Arguments>
typename Primitive::primitive_desc describe(bool strided, const std::tuple<Hint...>& hint,
                                            const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR >= 3
  typename Primitive::primitive_desc found(cpu_engine(), arguments..., std::get<Hint>(hint)..., own_scratchpad());
#else
  const typename Primitive::desc operation(arguments...);
  typename Primitive::primitive_desc found(operation, own_scratchpad(), cpu_engine(), std::get<Hint>(hint)...);
#endif
  // Under a stride and with few channels, the threads of its special kernels for 1x1 windows overwrite each other.
  while (strided && std::string_view(found.impl_info_str()).find("1x1") != std::string_view::npos)
    ensure(found.next_impl(), "oneDNN has a general convolution");
  return found;
}

dnnl::primitive_desc describe(const ConvolutionProblem& problem) {
  const Window& window = problem.window;
  const auto with_geometry = [&]<class Primitive>(std::type_identity<Primitive>, const auto& hint, auto... first) {
    using Pair = dnnl::memory::dims;
    return describe<Primitive>(window.stride != Size{1, 1}, hint, first..., dnnl::algorithm::convolution_direct,
                               image_layout(problem.images, problem.x), weights_layout(problem, false),
                               image_layout(problem.images, problem.y), Pair{window.stride.height, window.stride.width},
                               Pair{window.dilation.height - 1, window.dilation.width - 1},
                               Pair{window.padding.top, window.padding.left},
                               Pair{window.padding.bottom, window.padding.right});
  };
  const auto forward =
      with_geometry(std::type_identity<dnnl::convolution_forward>{}, std::tuple{}, dnnl::prop_kind::forward_training);
  if (problem.direction == Direction::input_gradient) {
    return with_geometry(std::type_identity<dnnl::convolution_backward_data>{}, std::tuple{forward});
  }
  if (problem.direction == Direction::weight_gradient) {
    return with_geometry(std::type_identity<dnnl::convolution_backward_weights>{}, std::tuple{forward});
  }
  return static_cast<dnnl::primitive_desc>(forward);
}

Bytes aligned_size(const Layout& layout) { return round_up(static_cast<Bytes>(layout.get_size()), cache_line); }

}  // namespace

struct Convolver::State {
  explicit State(const ConvolutionProblem& problem)
      : writes_weights(problem.direction == Direction::weight_gradient),
        convolution_description(describe(problem)),
        x(image_layout(problem.images, problem.x)),
        y(image_layout(problem.images, problem.y)),
        stored(weights_layout(problem, true)),
        preferred(writes_weights ? convolution_description.diff_weights_desc(0)
                                 : convolution_description.weights_desc(0)),
        reorder_description(cpu_engine(), writes_weights ? preferred : stored, cpu_engine(),
                            writes_weights ? stored : preferred, own_scratchpad()),
        addend_offset(aligned_size(preferred)),
        scratchpad_offset(addend_offset + (problem.accumulate ? aligned_size(x) : 0)) {}

  bool writes_weights;
  dnnl::primitive_desc convolution_description;
  Layout x, y, stored, preferred;
  dnnl::reorder::primitive_desc reorder_description;
  // The workspace holds the preferred weights, then a gradient that oneDNN cannot add in itself, then its scratchpad.
  Bytes addend_offset, scratchpad_offset;

  dnnl::primitive convolution, reorder;
  dnnl::stream stream;
};

Convolver::Convolver(const ConvolutionProblem& problem) : state_(std::make_unique<State>(problem)) {}
Convolver::~Convolver() = default;

Bytes Convolver::workspace_bytes() const {
  return state_->scratchpad_offset + std::max(aligned_size(state_->convolution_description.scratchpad_desc()),
                                              aligned_size(state_->reorder_description.scratchpad_desc()));
}

void Convolver::prepare() {
  if (state_->stream) return;
  state_->convolution = dnnl::primitive(state_->convolution_description);
  state_->reorder = dnnl::reorder(state_->reorder_description);
  state_->stream = dnnl::stream(cpu_engine());
}

void Convolver::run(const kernel::Convolve& call, const Frame& frame) const {
  State& state = *state_;
  const auto memory = [](const Layout& layout, void* data) { return dnnl::memory(layout, cpu_engine(), data); };
  const auto execute = [&](const dnnl::primitive& primitive, const dnnl::primitive_desc_base& description,
                           std::unordered_map<int, dnnl::memory> arguments) {
    arguments[DNNL_ARG_SCRATCHPAD] = memory(description.scratchpad_desc(), frame.workspace + state.scratchpad_offset);
    primitive.execute(state.stream, arguments);
    state.stream.wait();
  };
  const auto convolve = [&](std::unordered_map<int, dnnl::memory> arguments) {
    execute(state.convolution, state.convolution_description, std::move(arguments));
  };
  const auto reorder = [&](const dnnl::memory& from, const dnnl::memory& to) {
    execute(state.reorder, state.reorder_description, {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
  };

  auto* addend = reinterpret_cast<float*>(frame.workspace + state.addend_offset);
  auto* x_values = frame.at.of<float>(call.x);
  const dnnl::memory x = memory(state.x, call.accumulate ? addend : x_values);
  const dnnl::memory y = memory(state.y, frame.at.of(call.y));
  const dnnl::memory stored = memory(state.stored, frame.at.of(call.weights));
  const dnnl::memory preferred = memory(state.preferred, frame.workspace);
  switch (call.direction) {
    case Direction::forward:
      reorder(stored, preferred);
      convolve({{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, preferred}, {DNNL_ARG_DST, y}});
      break;
    case Direction::input_gradient:
      reorder(stored, preferred);
      convolve({{DNNL_ARG_DIFF_SRC, x}, {DNNL_ARG_WEIGHTS, preferred}, {DNNL_ARG_DIFF_DST, y}});
      break;
    case Direction::weight_gradient:
      convolve({{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_WEIGHTS, preferred}, {DNNL_ARG_DIFF_DST, y}});
      reorder(preferred, stored);
      break;
  }
  if (!call.accumulate) return;
  const int64_t count = call.x.elements();
#pragma omp parallel for simd
  for (int64_t index = 0; index < count; ++index) x_values[index] += addend[index];
}

}  // namespace snugnet::cpu
