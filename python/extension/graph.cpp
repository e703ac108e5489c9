#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "graph/builder.hpp"
#include "graph/edits.hpp"
#include "module.hpp"

namespace snugnet::python {
namespace {

/// A struct whose constructor takes its first fields.
template <class Struct, class... Fields>
void add_struct(nb::module_& core, const char* name) {
  nb::class_<Struct>(core, name).def("__init__", [](Struct* self, Fields... fields) { new (self) Struct{fields...}; });
}

void add_terms(nb::module_& core) {
  nb::enum_<Activation::Kind>(core, "Curve")
      .value("relu", Activation::relu)
      .value("leaky", Activation::leaky)
      .value("logistic", Activation::logistic)
      .value("swish", Activation::swish)
      .value("mish", Activation::mish)
      .value("hard_swish", Activation::hard_swish)
      .value("erf_gelu", Activation::erf_gelu)
      .value("relu6", Activation::relu6)
      .value("elu", Activation::elu)
      .value("gelu", Activation::gelu)
      .value("tanh", Activation::tanh)
      .value("hard_sigmoid", Activation::hard_sigmoid);
  nb::enum_<Function::Kind>(core, "Formula")
      .value("line", Function::line)
      .value("power", Function::power)
      .value("exp", Function::exp)
      .value("log", Function::log)
      .value("abs", Function::abs)
      .value("erf", Function::erf)
      .value("softplus", Function::softplus)
      .value("clamp", Function::clamp)
      .value("add", Function::add)
      .value("multiply", Function::multiply)
      .value("divide", Function::divide)
      .value("maximum", Function::maximum)
      .value("detach", Function::detach)
      .value("floor", Function::floor)
      .value("less", Function::less)
      .value("equal", Function::equal);
  nb::enum_<AxisResize::Method>(core, "Method")
      .value("nearest", AxisResize::nearest)
      .value("linear", AxisResize::linear)
      .value("cubic", AxisResize::cubic)
      .value("area", AxisResize::area);

  using Lengths = std::vector<int64_t>;
  add_struct<Size, int64_t, int64_t>(core, "Size");
  add_struct<Shape, int64_t, int64_t, int64_t>(core, "Shape");
  add_struct<Padding, int64_t, int64_t, int64_t, int64_t>(core, "Padding");
  add_struct<Window, Size, Size, Padding, Size>(core, "Window");
  add_struct<Form, int64_t, Shape, bool>(core, "Form");
  add_struct<Activation, Activation::Kind, float>(core, "Activation");
  add_struct<Function, Function::Kind, float, float>(core, "Function");
  add_struct<Strides, int64_t, Lengths>(core, "Strides");
  add_struct<Loop, Function, Lengths, std::vector<Strides>, Strides, bool>(core, "Loop");
}

void add_operations(nb::module_& core) {
  add_struct<Convolution, int64_t, Window, int64_t, bool, std::optional<Size>, bool>(core, "Convolution");
  add_struct<BatchNorm, float, float, bool>(core, "BatchNorm");
  add_struct<LayerNorm, float>(core, "LayerNorm");
  add_struct<Nonlinearity, Activation>(core, "Nonlinearity");
  add_struct<MaxPool, Window>(core, "MaxPool");
  add_struct<AveragePool, Window, bool>(core, "AveragePool");
  add_struct<GlobalAverage>(core, "GlobalAverage");
  add_struct<Slice, int64_t, int64_t, int64_t>(core, "Slice");
  add_struct<Concat>(core, "Concat");
  add_struct<Add>(core, "Add");
  add_struct<Multiply>(core, "Multiply");
  add_struct<Upsample, int64_t>(core, "Upsample");
  add_struct<Resize, Size, AxisResize::Method, bool, float, float>(core, "Resize");
  add_struct<Dropout, float>(core, "Dropout");
  add_struct<Input, Form, bool>(core, "Input");
  add_struct<Uniform, Form>(core, "Uniform");
  add_struct<Strided, Form, std::vector<Loop>>(core, "Strided");
  add_struct<Supply, std::string>(core, "Supply");
  add_struct<Output>(core, "Output");
  core.def("layer_norm_takes", &LayerNorm::takes);
}

Network finish(const NetworkBuilder& builder, const std::set<std::string>& trained) {
  return with_frozen(builder.finish(), [&](const Parameter& parameter) {
    return !parameter.is_statistic() && !trained.contains(parameter.name);
  });
}

}  // namespace

void add_graph(nb::module_& core) {
  add_terms(core);
  add_operations(core);
  const nb::class_<Network> network(core, "Network");
  nb::class_<NetworkBuilder>(core, "NetworkBuilder")
      .def("__init__",
           [](NetworkBuilder* self) {
             new (self) NetworkBuilder({1, 1, 1});
           })
      .def("add", &NetworkBuilder::add)
      .def("add_sharing", &NetworkBuilder::add_sharing)
      .def("finish", finish);
}

}  // namespace snugnet::python
