#include "formats/darknet/cfg_layers.hpp"

#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "formats/darknet/cfg_foreign_keys.hpp"
#include "formats/darknet/cfg_heads.hpp"
#include "formats/darknet/cfg_recipe.hpp"
#include "formats/darknet/cfg_words.hpp"

namespace snugnet::cfg {
namespace {

std::vector<TensorId> read_tensors(Section& section, std::string_view key, const ModelDraft& model) {
  std::vector<TensorId> tensors;
  for (const int layer : read_sources(section, key, model.index()))
    tensors.push_back(model.network().layers[layer].output);
  return tensors;
}

Operation operation_for(const AnyActivation& activation) {
  return std::visit(Overloaded{[](Activation function) -> Operation { return Nonlinearity{function}; },
                               [](NormaliseChannels normalise) -> Operation { return normalise; }},
                    activation);
}

void append_activation(Section& section, ModelDraft& model, Activation fallback) {
  const AnyActivation activation = read_activation(section, fallback);
  if (activation != AnyActivation(Activation::linear)) model.append(operation_for(activation));
}

BatchNorm batch_norm_of(ModelDraft& model) {
  return {.momentum = model.net.real("bn_momentum", usual_bn_momentum, fraction)};
}

void append_shared(Section& section, ModelDraft& model, const Convolution& convolution) {
  const int owner = read_sources(section, "share_index", model.index()).front();
  const TensorId first = model.network().layers[owner].first;
  const auto* theirs = model.network().get_if<Convolution>(first);
  if (theirs == nullptr || theirs->bias != convolution.bias) throw unfit_to_share(section, model.network(), owner);
  model.builder.add_sharing(convolution, {model.last()}, first);
  if (!convolution.bias) model.builder.add_sharing(batch_norm_of(model), {model.last()}, first + 1);
}

void read_convolution(Section& section, ModelDraft& model) {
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
      .bias = !section.flag("batch_normalize")};
  if (section.text("share_index")) {
    append_shared(section, model, convolution);
  } else {
    model.append(convolution);
    if (!convolution.bias) model.append(batch_norm_of(model));
  }
  append_activation(section, model, Activation::logistic);
}

template <class Pool>
void read_pool(Section& section, ModelDraft& model) {
  const int64_t stride = section.integer("stride", 1, window_extent);
  const int64_t size = section.integer("size", stride, window_extent);
  const int64_t both_sides = section.integer("padding", size - 1, padding_extent);
  const int64_t before = both_sides / 2;
  const int64_t after = both_sides - before;
  const Window window = {
      .size = {size, size}, .stride = read_strides(section, stride), .padding = {before, after, before, after}};
  model.append(Pool{window});
}

void read_route(Section& section, ModelDraft& model) {
  const int64_t parts = section.integer("groups", 1, from_one);
  const Slice slice = {parts, section.integer("group_id", 0, {0, static_cast<double>(parts - 1)})};
  std::vector<TensorId> inputs = read_tensors(section, "layers", model);
  for (TensorId& input : inputs) input = parts > 1 ? model.builder.add(slice, {input}) : input;
  if (parts == 1 || inputs.size() > 1) model.builder.add(Concat{}, inputs);
}

/// Darknet adds any shapes. Whether they differ can depend on the input's size, so each term is subsampled.
void read_shortcut(Section& section, ModelDraft& model) {
  std::vector<TensorId> terms = {model.last()};
  for (const TensorId from : read_tensors(section, "from", model))
    terms.push_back(model.builder.add(Subsample{}, {from, terms.front()}));
  model.builder.add(Add{}, terms);
  append_activation(section, model, Activation::linear);
}

void read_upsample(Section& section, ModelDraft& model) {
  model.append(Upsample{section.integer("stride", 2, window_extent), section.real("scale", 1.0F, {})});
}

void read_dropout(Section& section, ModelDraft& model) {
  model.append(Dropout{section.real("probability", 0.2F, {0, 0.999})});
}

void read_connected(Section& section, ModelDraft& model) {
  const Linear linear = {section.integer("output", 1, from_one), !section.flag("batch_normalize")};
  model.append(linear);
  if (!linear.bias) model.append(batch_norm_of(model));
  append_activation(section, model, Activation::logistic);
}

void read_nonlinearity(Section& section, ModelDraft& model) {
  model.append(operation_for(read_activation(section, Activation::linear)));
}

void read_batch_norm(Section& /*section*/, ModelDraft& model) { model.append(batch_norm_of(model)); }

void read_global_average(Section& /*section*/, ModelDraft& model) { model.append(GlobalAverage{}); }

void read_response(Section& section, ModelDraft& model) {
  model.append(LocalResponse{{.size = static_cast<int>(section.integer("size", 5, window_extent)),
                              .alpha = section.real("alpha", 1e-4F, from_zero),
                              .beta = section.real("beta", 0.75F, from_zero),
                              .kappa = section.real("kappa", 1.0F, {1e-10, no_limit})}});
}

template <SpaceToDepth::Order order>
void read_reorg(Section& section, ModelDraft& model) {
  model.append(SpaceToDepth{order, section.integer("stride", 1, window_extent)});
}

void read_crop(Section& section, ModelDraft& model) {
  if (model.index() > 0) {
    throw InputError(section.origin(), "[crop] works on images, but here it follows another layer",
                     "Make it the first layer.");
  }
  const Size size = {section.integer("crop_height", 1, window_extent), section.integer("crop_width", 1, window_extent)};
  model.append(Crop{size, section.flag("flip"), !section.flag("noadjust")});
}

void read_gate(Section& section, ModelDraft& model) {
  const std::vector<TensorId> from = read_tensors(section, "from", model);
  if (from.size() > 1) throw section.fault("from", "this layer multiplies only two", "Name one layer.");
  model.builder.add(Multiply{}, {model.last(), from.front()});
  append_activation(section, model, Activation::linear);
}

struct LayerReader {
  std::optional<LayerKind> kind;  // nothing for [joints], which Darknet lacks
  std::string_view description;
  void (*read)(Section&, ModelDraft&);
};

constexpr LayerReader layer_readers[] = {{LayerKind::convolutional, "convolution", read_convolution},
                                         {LayerKind::connected, "connected", read_connected},
                                         {LayerKind::batchnorm, "batch norm", read_batch_norm},
                                         {LayerKind::activation, "activation", read_nonlinearity},
                                         {LayerKind::lrn, "local response", read_response},
                                         {LayerKind::maxpool, "max pool", read_pool<MaxPool>},
                                         {LayerKind::local_avgpool, "average pool", read_pool<AveragePool>},
                                         {LayerKind::avgpool, "global average", read_global_average},
                                         {LayerKind::route, "route", read_route},
                                         {LayerKind::shortcut, "shortcut", read_shortcut},
                                         {LayerKind::sam, "gate", read_gate},
                                         {LayerKind::scale_channels, "gate", read_gate},
                                         {LayerKind::upsample, "upsample", read_upsample},
                                         {LayerKind::reorg, "reorg", read_reorg<SpaceToDepth::Order::yolov2>},
                                         {LayerKind::reorg3d, "reorg", read_reorg<SpaceToDepth::Order::blocks>},
                                         {LayerKind::crop, "crop", read_crop},
                                         {LayerKind::dropout, "dropout", read_dropout},
                                         {LayerKind::yolo, "yolo", read_yolo},
                                         {LayerKind::gaussian_yolo, "yolo", read_gaussian_yolo},
                                         {LayerKind::region, "region", read_region},
                                         {LayerKind::softmax, "softmax", read_softmax},
                                         {std::nullopt, "joints", read_joints}};

const LayerReader& reader_of(const Section& section) {
  const std::optional<LayerKind> kind = kind_of(section);
  const auto* reader = std::ranges::find(layer_readers, kind, &LayerReader::kind);
  if (reader != std::end(layer_readers) && (kind || section.name() == "joints")) return *reader;
  if (!is_darknet_layer(section))
    throw unknown_section(section, "The file may be for another fork of Darknet. docs/models.md lists the layers.");
  throw InputError(section.origin(),
                   fmt::format("[{}] is a Darknet layer that Snugnet does not support", section.name()),
                   "Recurrent, contrastive, segmentation and YOLOv1 models cannot be run. docs/models.md lists the "
                   "layers that can.");
}

}  // namespace

Size read_strides(Section& section, int64_t both) {
  return {section.integer("stride_y", both, window_extent), section.integer("stride_x", both, window_extent)};
}

std::vector<int> read_sources(Section& section, std::string_view key, int index) {
  section.require(key, "-3");
  std::vector<int> sources;
  for (const int64_t given : section.integers(key, {})) {
    const int64_t source = given < 0 ? index + given : given;
    if (source < 0 || source >= index) {
      throw section.fault(key, fmt::format("this is layer {}, and {} is not a layer before it", index, given),
                          "Layers count from 0, without [net]. A negative number counts back from this layer.");
    }
    sources.push_back(static_cast<int>(source));
  }
  check_input_count(section, key, sources.size());
  return sources;
}

InputError unfit_to_share(const Section& section, const Network& network, int owner) {
  return section.fault("share_index", fmt::format("the weights of {} do not fit this layer", network.describe(owner)),
                       "Both must be convolutions with the same size, filters, input channels and batch_normalize.");
}

void check_is_layer(const Section& section) {
  if (kind_of(section) != LayerKind::cost) reader_of(section);
}

void read_layer(Section& section, ModelDraft& model) {
  const LayerReader& reader = reader_of(section);
  check_foreign_keys(section, reader.kind ? name_of(*reader.kind) : section.name(), model.warn);
  model.builder.begin_layer(reader.description, section.origin(), {{section.real("learning_rate", 1.0F, from_zero)}});
  reader.read(section, model);
  model.builder.end_layer();
}

}  // namespace snugnet::cfg
