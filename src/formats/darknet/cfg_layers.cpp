#include "formats/darknet/cfg_layers.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "formats/darknet/cfg_foreign_keys.hpp"
#include "formats/darknet/cfg_heads.hpp"
#include "formats/darknet/cfg_words.hpp"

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
  Layer layer = {convolution, {context.index - 1}};
  if (section.text("share_index")) layer.shares_with = read_sources(section, "share_index", context.index).front();
  return layer;
}

template <class Pool>
Layer read_pool(Section& section, const LayerContext& context) {
  const int64_t stride = section.integer("stride", 1, window_extent);
  const int64_t size = section.integer("size", stride, window_extent);
  const int64_t both_sides = section.integer("padding", size - 1, padding_extent);
  const int64_t before = both_sides / 2;
  const int64_t after = both_sides - before;
  const Window window = {
      .size = {size, size}, .stride = read_strides(section, stride), .padding = {before, after, before, after}};
  return {Pool{window}, {context.index - 1}};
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

Layer read_connected(Section& section, const LayerContext& context) {
  return {Connected{section.integer("output", 1, from_one), section.flag("batch_normalize"),
                    section.word("activation", Activation::logistic, activations)},
          {context.index - 1}};
}

Layer read_activation(Section& section, const LayerContext& context) {
  return {Nonlinearity{section.word("activation", Activation::linear, activations)}, {context.index - 1}};
}

template <class Kind>
Layer read_plain(Section& /*section*/, const LayerContext& context) {
  return {Kind{}, {context.index - 1}};
}

Layer read_response(Section& section, const LayerContext& context) {
  return {LocalResponse{{.size = static_cast<int>(section.integer("size", 5, window_extent)),
                         .alpha = section.real("alpha", 1e-4F, from_zero),
                         .beta = section.real("beta", 0.75F, from_zero),
                         .kappa = section.real("kappa", 1.0F, {1e-10, no_limit})}},
          {context.index - 1}};
}

template <SpaceToDepth::Order order>
Layer read_fold(Section& section, const LayerContext& context) {
  return {SpaceToDepth{order, section.integer("stride", 1, window_extent)}, {context.index - 1}};
}

Layer read_crop(Section& section, const LayerContext& context) {
  if (context.index > 0) {
    throw InputError(section.origin(), "[crop] works on images, but here it follows another layer",
                     "Make it the first layer.");
  }
  const Size size = {section.integer("crop_height", 1, window_extent), section.integer("crop_width", 1, window_extent)};
  return {Crop{size, section.flag("flip"), !section.flag("noadjust")}, {network_input}};
}

Layer read_gate(Section& section, const LayerContext& context) {
  const std::vector<TensorId> from = read_sources(section, "from", context.index);
  if (from.size() > 1) throw section.fault("from", "this layer multiplies only two", "Name one layer.");
  return {Gate{section.word("activation", Activation::linear, activations)}, {context.index - 1, from.front()}};
}

struct LayerReader {
  std::string_view name;
  Layer (*read)(Section&, const LayerContext&);
  std::string_view alias = name;
};

constexpr LayerReader layer_readers[] = {{"convolutional", read_convolution, "conv"},
                                         {"connected", read_connected, "conn"},
                                         {"batchnorm", read_plain<BatchNorm>},
                                         {"activation", read_activation},
                                         {"lrn", read_response, "normalization"},
                                         {"maxpool", read_pool<MaxPool>, "max"},
                                         {"local_avgpool", read_pool<AveragePool>, "local_avg"},
                                         {"avgpool", read_plain<GlobalAverage>, "avg"},
                                         {"route", read_route},
                                         {"shortcut", read_shortcut},
                                         {"sam", read_gate},
                                         {"scale_channels", read_gate},
                                         {"upsample", read_upsample},
                                         {"reorg", read_fold<SpaceToDepth::Order::yolov2>},
                                         {"reorg3d", read_fold<SpaceToDepth::Order::blocks>},
                                         {"crop", read_crop},
                                         {"dropout", read_dropout},
                                         {"yolo", read_yolo},
                                         {"gaussian_yolo", read_gaussian_yolo},
                                         {"region", read_region},
                                         {"softmax", read_softmax, "soft"},
                                         {"cost", nullptr},  // see read_cost()
                                         {"joints", read_joints}};

/// From any of Darknet's forks.
constexpr std::string_view other_darknet_layers =
    "contrastive conv_lstm crnn deconv deconvolutional detection empty gru history implicit implicit_add implicit_mul "
    "iseg l2norm local logistic lstm rnn silence";

const LayerReader& reader_of(const Section& section) {
  const std::string& name = section.name();
  std::vector<std::string_view> names;
  for (const LayerReader& reader : layer_readers) {
    if (name == reader.name || name == reader.alias) return reader;
    names.push_back(reader.name);
  }
  if (is_darknet_layer(name)) {
    throw InputError(section.origin(), fmt::format("[{}] is a Darknet layer that Snugnet does not support", name),
                     "Recurrent, contrastive, segmentation and YOLOv1 models cannot be run. docs/models.md lists the "
                     "layers that can.");
  }
  throw InputError(
      section.origin(), fmt::format("[{:.60}] is an unknown section", name),
      suggest(name, names, "The file may be for another fork of Darknet. docs/models.md lists the layers."));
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
  check_input_count(section, key, sources.size());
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
