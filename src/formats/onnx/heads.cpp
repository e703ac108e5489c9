#include "formats/onnx/heads.hpp"

#include <fmt/core.h>

#include <array>

#include "formats/onnx/arithmetic.hpp"

namespace snugnet::onnx {
namespace {

// A detector's tensors have a row for each slot.
constexpr int64_t slot_axis = 1;
constexpr int64_t value_axis = 2;

/// Each pixel becomes so many rows.
Value by_slot(Graph& graph, const Operand& x, int64_t slots = 1) {
  const Value channels_last =
      graph.add("Transpose", {x.value}, {{"perm", Integers{0, row_axis, column_axis, channel_axis}}});
  return reshape(graph, channels_last, {x.shape.height * x.shape.width * slots, x.shape.channels / slots});
}

/// YoloGrid's decoding, for all the slots of a head at once.
class Decoder {
 public:
  Decoder(Graph& graph, const YoloGrid& grid, const Operand& x)
      : graph_(graph), grid_(grid), slots_(by_slot(graph, x, grid.mask_count)) {}

  int64_t slot_count() const { return grid_.slots_per_image(); }

  Value boxes() const {
    Floats gains, offsets;
    const float margin = (1 - grid_.coding.centre_scale) / 2;
    const auto columns = static_cast<float>(grid_.columns);
    const auto rows = static_cast<float>(grid_.rows);
    const float growth = grid_.coding.squashed ? 4 : 1;
    for (int64_t index = 0; index < slot_count(); ++index) {
      const Slot slot = grid_.slot(index);
      const Anchor& anchor = grid_.anchors[grid_.mask[slot.mask_index]];
      gains.insert(gains.end(), {grid_.coding.centre_scale / columns, grid_.coding.centre_scale / rows,
                                 growth * anchor.width, growth * anchor.height});
      offsets.insert(offsets.end(), {(static_cast<float>(slot.column) + margin) / columns,
                                     (static_cast<float>(slot.row) + margin) / rows, 0, 0});
    }
    const Value centres = probability(sides(value_x, 2));
    const Value raw_sizes = sides(value_width, 2);
    const Value sizes =
        grid_.coding.squashed ? graph_.add("Mul", {raw_sizes, raw_sizes}) : graph_.add("Exp", {raw_sizes});
    const Value unplaced = join(graph_, {centres, sizes}, value_axis);
    const Integers shape = {1, slot_count(), 4};
    const Value scaled = graph_.add("Mul", {unplaced, graph_.constant("gains", shape, std::move(gains))});
    return graph_.add("Add", {scaled, graph_.constant("offsets", shape, std::move(offsets))});
  }

  Value raw_classes() const { return channels(grid_.channel(value_first_class), grid_.classes); }
  Value probability(const Value& raw) const { return grid_.coding.squashed ? raw : graph_.add("Sigmoid", {raw}); }
  Value times_objectness(const Value& classes) const { return graph_.add("Mul", {classes, objectness()}); }

 private:
  Value channels(int first, int count, int step = 1) const {
    return slice(graph_, slots_, value_axis, first, count, step);
  }

  /// Some of a box's four numbers, without their deviations.
  Value sides(BoxValue first, int count) const { return channels(grid_.channel(first), count, grid_.channel(value_y)); }

  Value objectness() const {
    Value plain = probability(channels(grid_.channel(value_object), 1));
    if (!grid_.coding.gaussian) return plain;
    const Value deviations = graph_.add("Sigmoid", {channels(1, value_object, 2)});
    const Value doubt = graph_.add("ReduceMean", {deviations}, {{"axes", Integers{value_axis}}});
    return graph_.add("Mul", {plain, affine(graph_, doubt, {-1, 1})});
  }

  Graph& graph_;
  YoloGrid grid_;
  Value slots_;
};

/// A box's centre and size are linear in the probabilities of its sides' bins.
Value anchor_free_boxes(Graph& graph, const Operand& distances) {
  const auto [bins, rows, columns] = distances.shape;
  const std::array cell = {1 / static_cast<float>(columns), 1 / static_cast<float>(rows)};
  Floats gains(bins * 4);
  for (int64_t bin = 0; bin < bins; ++bin) {
    const int64_t side = bin / distance_bins;
    const float distance = static_cast<float>(bin % distance_bins) * cell[side % 2];
    gains[bin * 4 + value_x + side % 2] = side < 2 ? -distance / 2 : distance / 2;
    gains[bin * 4 + value_width + side % 2] = distance;
  }
  Floats centres;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      centres.insert(centres.end(),
                     {(static_cast<float>(column) + 0.5F) * cell[0], (static_cast<float>(row) + 0.5F) * cell[1], 0, 0});
    }
  }
  const Value probabilities = graph.add("Softmax", {by_slot(graph, distances, box_sides)}, {{"axis", value_axis}});
  const Value from_centre = graph.add("MatMul", {reshape(graph, probabilities, {rows * columns, bins}),
                                                 graph.constant("gains", {bins, 4}, std::move(gains))});
  return graph.add("Add", {from_centre, graph.constant("centres", {1, rows * columns, 4}, std::move(centres))});
}

void add_detections(Graph& graph, const Network& network, const PerTensor<Operand>& tensors) {
  std::vector<Value> boxes, scores;
  int64_t slots = 0;
  for (const TensorId head : network.heads()) {
    graph.enter(fmt::format("layer{}", network.nodes[head].layer));
    const Operation& operation = network.nodes[head].operation;
    if (is_one_of<AnchorFreeHead>(operation)) {
      const std::vector<TensorId>& inputs = network.nodes[head].inputs;
      for (int level = 0; level < pyramid_levels; ++level) {
        const Operand& classes = tensors[inputs[pyramid_levels + level]];
        boxes.push_back(anchor_free_boxes(graph, tensors[inputs[level]]));
        scores.push_back(graph.add("Sigmoid", {by_slot(graph, classes)}));
        slots += classes.shape.height * classes.shape.width;
      }
      continue;
    }
    const Operand& x = tensors[network.nodes[head].inputs.front()];
    const auto* region = std::get_if<RegionHead>(&operation);
    const Decoder decoder(graph,
                          region != nullptr ? region->grid(x.shape.size())
                                            : std::get<YoloHead>(operation).grid(x.shape.size(), network.input.size()),
                          x);
    Value classes = decoder.raw_classes();
    if (region == nullptr) {
      classes = decoder.probability(classes);
    } else if (region->rules.softmax) {
      classes = graph.add("Softmax", {classes}, {{"axis", value_axis}});
    }
    boxes.push_back(decoder.boxes());
    scores.push_back(decoder.times_objectness(classes));
    slots += decoder.slot_count();
  }
  graph.add_output(join(graph, std::move(boxes), slot_axis), {"boxes", {slots, 4}});
  graph.add_output(join(graph, std::move(scores), slot_axis), {"scores", {slots, network.classes()}});
}

}  // namespace

void add_heads(Graph& graph, const Network& network, const PerTensor<Operand>& tensors) {
  const TensorId last = network.heads().back();
  const snugnet::Node& head = network.nodes[last];
  if (targets_of(head.operation) == Targets::boxes) return add_detections(graph, network, tensors);
  graph.enter(fmt::format("layer{}", head.layer));
  const Value& x = tensors[head.inputs.front()].value;
  if (const auto* joints = network.get_if<JointHead>(last)) {
    const Integers shape = {joints->joints, 2};
    return graph.add_output(affine(graph, reshape(graph, x, shape), {1, 0.5F}), {"joints", shape});
  }
  const Value logits = affine(graph, graph.add("Flatten", {x}), {1 / network.head<ClassHead>().rules.temperature});
  graph.add_output(graph.add("Softmax", {logits}, {{"axis", int64_t{1}}}), {"probabilities", {network.classes()}});
}

}  // namespace snugnet::onnx
