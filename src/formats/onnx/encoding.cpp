#include "formats/onnx/encoding.hpp"

#include <bit>
#include <protozero/pbf_builder.hpp>

#include "base/overloaded.hpp"

namespace snugnet::onnx {
namespace {

// The fields that are written, by their numbers in ONNX's schema.
using Tag = protozero::pbf_tag_type;
enum class ModelField : Tag { ir_version = 1, producer = 2, producer_version = 3, graph = 7, opset = 8, metadata = 14 };
enum class OpsetField : Tag { version = 2 };
enum class EntryField : Tag { key = 1, value = 2 };
enum class GraphField : Tag { node = 1, name = 2, initializer = 5, input = 11, output = 12 };
enum class NodeField : Tag { input = 1, output = 2, name = 3, type = 4, attribute = 5 };
enum class AttributeField : Tag { name = 1, real = 2, integer = 3, text = 4, integers = 8, type = 20 };
enum class TensorField : Tag { dimension = 1, element = 2, name = 8, raw_data = 9 };
enum class PortField : Tag { name = 1, type = 2 };
enum class TypeField : Tag { tensor = 1 };
enum class TensorTypeField : Tag { element = 1, shape = 2 };
enum class ShapeField : Tag { dimension = 1 };
enum class DimensionField : Tag { length = 1, symbol = 2 };

enum AttributeType : uint8_t { one_real = 1, one_integer = 2, one_text = 3, many_integers = 7 };
enum ElementType : uint8_t { float_element = 1, int64_element = 7 };

constexpr int ir_version = 7;  // the one that came with the opset

/// A message within another ends with its scope, and the outer one takes no field until then.
template <class Field>
using Message = protozero::pbf_builder<Field>;

void write(Message<AttributeField> message, const Attributes::value_type& attribute) {
  message.add_string(AttributeField::name, attribute.first);
  const Overloaded write_value = {[&](float real) {
                                    message.add_float(AttributeField::real, real);
                                    return one_real;
                                  },
                                  [&](int64_t integer) {
                                    message.add_int64(AttributeField::integer, integer);
                                    return one_integer;
                                  },
                                  [&](const std::string& text) {
                                    message.add_string(AttributeField::text, text);
                                    return one_text;
                                  },
                                  [&](const Integers& integers) {
                                    for (const int64_t integer : integers)
                                      message.add_int64(AttributeField::integers, integer);
                                    return many_integers;
                                  }};
  message.add_enum(AttributeField::type, std::visit(write_value, attribute.second));
}

void write(Message<NodeField> message, const Node& node) {
  for (const Value& input : node.inputs) message.add_string(NodeField::input, input);
  message.add_string(NodeField::output, node.result);
  message.add_string(NodeField::name, node.result);
  message.add_string(NodeField::type, node.type);
  for (const auto& attribute : node.attributes) write({message, NodeField::attribute}, attribute);
}

void write(Message<TensorField> message, const Constant& constant) {
  static_assert(std::endian::native == std::endian::little, "as ONNX's raw data is");
  for (const int64_t length : constant.shape) message.add_int64(TensorField::dimension, length);
  message.add_enum(TensorField::element,
                   std::holds_alternative<Floats>(constant.values) ? float_element : int64_element);
  message.add_string(TensorField::name, constant.name);
  const auto write_values = [&]<class Element>(const std::vector<Element>& values) {
    message.add_bytes(TensorField::raw_data, reinterpret_cast<const char*>(values.data()),
                      values.size() * sizeof(Element));
  };
  std::visit(write_values, constant.values);
}

void write(Message<PortField> message, const Port& port) {
  message.add_string(PortField::name, port.name);
  Message<TypeField> type(message, PortField::type);
  Message<TensorTypeField> tensor(type, TypeField::tensor);
  tensor.add_enum(TensorTypeField::element, float_element);
  Message<ShapeField> shape(tensor, TensorTypeField::shape);
  Message<DimensionField>(shape, ShapeField::dimension).add_string(DimensionField::symbol, "batch");
  for (const int64_t length : port.shape)
    Message<DimensionField>(shape, ShapeField::dimension).add_int64(DimensionField::length, length);
}

void write(Message<GraphField> message, const Graph& graph) {
  message.add_string(GraphField::name, "network");
  for (const Node& node : graph.nodes()) write({message, GraphField::node}, node);
  for (const Constant& constant : graph.constants()) write({message, GraphField::initializer}, constant);
  write({message, GraphField::input}, graph.input());
  for (const Port& output : graph.outputs()) write({message, GraphField::output}, output);
}

}  // namespace

std::string encode(const Graph& graph, const Metadata& metadata) {
  std::string bytes;
  Message<ModelField> model(bytes);
  model.add_int64(ModelField::ir_version, ir_version);
  model.add_string(ModelField::producer, "snugnet");
  model.add_string(ModelField::producer_version, SNUGNET_VERSION);
  Message<OpsetField>(model, ModelField::opset).add_int64(OpsetField::version, opset);
  for (const auto& [key, value] : metadata) {
    Message<EntryField> entry(model, ModelField::metadata);
    entry.add_string(EntryField::key, key);
    entry.add_string(EntryField::value, value);
  }
  write({model, ModelField::graph}, graph);
  return bytes;
}

}  // namespace snugnet::onnx
