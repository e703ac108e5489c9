#include "formats/cfg_layers.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "formats/cfg_foreign_keys.hpp"
#include "formats/cfg_words.hpp"

namespace snugnet::cfg {
namespace {

Layer read_convolution(Section& section, const LayerContext& context) {
  const int64_t size = section.integer("size", 1, window_extent);
  const int64_t given_dilation = section.integer("dilation", 1, window_extent);
  const int64_t given_padding = section.integer("padding", 0, padding_extent);
  const int64_t dilation = size == 1 ? 1 : given_dilation;
  const int64_t padding = section.integer("pad", 0, from_zero) != 0 ? size / 2 : given_padding;
  // Darknet works out the output's shape as if there were no dilation, which is right only in this case.
  if (dilation > 1 && 2 * padding != size - 1) {
    throw section.fault("dilation", "Darknet defines this only for a window that is padded to its centre",
                        "Use an odd size, and pad=1.");
  }
  const int64_t side = padding * dilation;
  const Convolution convolution = {
      .filters = section.integer("filters", 1, from_one),
      .window = {.size = {size, size},
                 .stride = read_strides(section, section.integer("stride", 1, window_extent)),
                 .padding = {side, side, side, side},
                 .dilation = {dilation, dilation}},
      .groups = section.integer("groups", 1, from_one),
      .batch_norm = section.flag("batch_normalize"),
      .activation = section.word("activation", Activation::logistic, activations)};
  return {convolution, {context.index - 1}};
}

Layer read_max_pool(Section& section, const LayerContext& context) {
  const int64_t stride = section.integer("stride", 1, window_extent);
  const int64_t size = section.integer("size", stride, window_extent);
  const int64_t both_sides = section.integer("padding", size - 1, padding_extent);
  const int64_t before = both_sides / 2;
  const int64_t after = both_sides - before;
  const Window window = {
      .size = {size, size}, .stride = read_strides(section, stride), .padding = {before, after, before, after}};
  return {MaxPool{window}, {context.index - 1}};
}

Layer read_route(Section& section, const LayerContext& context) {
  const int64_t parts = section.integer("groups", 1, from_one);
  const int64_t part = section.integer("group_id", 0, {0, static_cast<double>(parts - 1)});
  return {Concat{parts, part}, read_sources(section, "layers", context.index)};
}

Layer read_shortcut(Section& section, const LayerContext& context) {
  std::vector<TensorId> inputs = read_sources(section, "from", context.index);
  inputs.insert(inputs.begin(), context.index - 1);
  return {Add{section.word("activation", Activation::linear, activations)}, inputs};
}

Layer read_upsample(Section& section, const LayerContext& context) {
  return {Upsample{section.integer("stride", 2, window_extent), section.real("scale", 1.0F, {})}, {context.index - 1}};
}

Layer read_dropout(Section& section, const LayerContext& context) {
  return {Dropout{section.real("probability", 0.2F, {0, 0.999})}, {context.index - 1}};
}

std::vector<Anchor> read_anchors(Section& section, const Warn& warn) {
  section.require("anchors", "10,14, 23,27, 37,58");
  const std::vector<double> sides = section.reals("anchors", {0.001, no_limit});
  std::vector<Anchor> anchors(section.integer("num", 1, {1, max_anchors}));
  const std::string counts = fmt::format("num={} takes {} numbers, a width and a height each, and there are {}",
                                         anchors.size(), 2 * anchors.size(), sides.size());
  if (sides.size() < 2 * anchors.size()) {
    throw section.fault("anchors", counts, "List the anchors of all heads, and set num to their count.");
  }
  if (sides.size() > 2 * anchors.size()) warn(section.about("anchors", counts + ", so the last are ignored"));
  for (size_t i = 0; i < anchors.size(); ++i) {
    anchors[i] = {static_cast<float>(sides[2 * i]), static_cast<float>(sides[2 * i + 1])};
  }
  return anchors;
}

std::vector<int> read_mask(Section& section, int anchors) {
  const std::vector<int64_t> given = section.integers("mask", from_zero);
  if (given.size() > anchors || std::ranges::any_of(given, [&](int64_t anchor) { return anchor >= anchors; })) {
    throw section.fault("mask", fmt::format("num={} gives only anchors 0 to {}", anchors, anchors - 1),
                        "Name some of those, each once, or set num to the count of all heads' anchors.");
  }
  std::vector<int> mask(given.begin(), given.end());
  for (int anchor = 0; given.empty() && anchor < anchors; ++anchor) mask.push_back(anchor);
  return mask;
}

Layer read_yolo(Section& section, const LayerContext& context) {
  YoloHead head;
  head.classes = section.integer("classes", 20, {1, 1 << 20});
  head.anchors = read_anchors(section, context.warn);
  head.mask = read_mask(section, static_cast<int>(head.anchors.size()));
  head.coding = {.centre_scale = section.real("scale_x_y", 1.0F, {0.1, 10}), .squashed = section.flag("new_coords")};
  head.loss = {.box_loss = section.word("iou_loss", BoxLoss::mse, box_losses),
               .box_weight = section.real("iou_normalizer", 0.75F, from_zero),
               .object_weight = section.real("obj_normalizer", 1.0F, from_zero),
               .gradient_weight = section.real("delta_normalizer", 1.0F, from_zero),
               .max_box_delta = section.real("max_delta", FLT_MAX, from_zero),
               .ignore_iou = section.real("ignore_thresh", 0.5F, fraction),
               .truth_iou = section.real("truth_thresh", 1.0F, fraction),
               .extra_anchor_iou = section.real("iou_thresh", 1.0F, fraction),
               .label_smoothing = section.real("label_smooth_eps", context.label_smoothing, fraction),
               .smooth_objectness = section.flag("objectness_smooth")};
  return {head, {context.index - 1}};
}

struct LayerReader {
  std::string_view name;
  Layer (*read)(Section&, const LayerContext&);
  std::string_view alias = name;
};

constexpr LayerReader layer_readers[] = {{"convolutional", read_convolution, "conv"},
                                         {"maxpool", read_max_pool, "max"},
                                         {"route", read_route},
                                         {"shortcut", read_shortcut},
                                         {"upsample", read_upsample},
                                         {"dropout", read_dropout},
                                         {"yolo", read_yolo}};

/// From any of Darknet's forks.
constexpr std::string_view other_darknet_layers =
    "activation avg avgpool batchnorm conn connected contrastive conv_lstm cost crnn crop deconv deconvolutional "
    "detection empty gaussian_yolo gru history implicit implicit_add implicit_mul iseg l2norm local local_avg "
    "local_avgpool logistic lrn lstm normalization region reorg reorg3d rnn sam scale_channels silence soft softmax";

const LayerReader& reader_of(const Section& section) {
  const std::string& name = section.name();
  std::vector<std::string_view> names;
  std::string choices = "Snugnet's layers are";
  for (const LayerReader& reader : layer_readers) {
    if (name == reader.name || name == reader.alias) return reader;
    choices += fmt::format("{} [{}]", names.empty() ? "" : ",", reader.name);
    names.push_back(reader.name);
  }
  choices += '.';
  if (is_darknet_layer(name)) {
    throw InputError(section.origin(), fmt::format("[{}] is a Darknet layer that Snugnet does not support", name),
                     choices);
  }
  throw InputError(section.origin(), fmt::format("[{:.60}] is an unknown section", name),
                   suggest(name, names, choices));
}

}  // namespace

Size read_strides(Section& section, int64_t both) {
  return {section.integer("stride_y", both, window_extent), section.integer("stride_x", both, window_extent)};
}

std::vector<TensorId> read_sources(Section& section, std::string_view key, int index) {
  section.require(key, "-3");
  std::vector<TensorId> sources;
  for (const int64_t given : section.integers(key, {})) {
    const int64_t source = given < 0 ? index + given : given;
    if (source < 0 || source >= index) {
      throw section.fault(key, fmt::format("this is layer {}, and {} is not a layer before it", index, given),
                          "Layers count from 0, without [net]. A negative number counts back from this layer.");
    }
    sources.push_back(static_cast<TensorId>(source));
  }
  return sources;
}

bool is_darknet_layer(std::string_view name) {
  const auto is_named = [name](const LayerReader& reader) { return name == reader.name || name == reader.alias; };
  return std::ranges::any_of(layer_readers, is_named) || std::ranges::count(split(other_darknet_layers, " "), name) > 0;
}

void check_is_layer(const Section& section) { reader_of(section); }

Layer read_layer(Section& section, const LayerContext& context) {
  const LayerReader& reader = reader_of(section);
  check_foreign_keys(section, reader.name, context.warn);
  Layer layer = reader.read(section, context);
  layer.learning_rate_scale = section.real("learning_rate", 1.0F, from_zero);
  layer.origin = section.origin();
  return layer;
}

}  // namespace snugnet::cfg
