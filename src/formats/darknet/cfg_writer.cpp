#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "formats/darknet/cfg.hpp"
#include "formats/darknet/cfg_words.hpp"

namespace snugnet {
namespace {

/// The text of a model file as it grows.
class Writer {
 public:
  void section(std::string_view name) { text_ += fmt::format("{}[{}]\n", text_.empty() ? "" : "\n", name); }

  template <class Value>
  void put(std::string_view key, const Value& value) {
    text_ += fmt::format("{}={}\n", key, value);
  }

  void flag(std::string_view key, bool value, bool fallback = false) {
    if (value != fallback) put(key, value ? 1 : 0);
  }

  /// Leaves the key out if it has Darknet's default.
  template <class Value>
  void put_unless(std::string_view key, Value value, std::type_identity_t<Value> fallback) {
    if (value != fallback) put(key, value);
  }

  template <class Value, size_t count>
  void word(std::string_view key, Value value, const cfg::Word<Value> (&words)[count]) {
    const auto found = std::ranges::find(words, value, &cfg::Word<Value>::value);
    if (found != std::end(words)) put(key, found->text);
  }

  template <class Items, class Projection = std::identity>
  void list(std::string_view key, const Items& items, Projection project = {}) {
    std::string joined;
    for (const auto& item : items) joined += fmt::format("{}{}", joined.empty() ? "" : ",", std::invoke(project, item));
    if (!joined.empty()) put(key, joined);
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void write_schedule(Writer& out, const Schedule& schedule) {
  out.put("learning_rate", schedule.rate);
  out.put("max_batches", schedule.iterations);
  out.put_unless("epochs", schedule.epochs, 0);
  out.put_unless("burn_in", schedule.burn_in, 0);
  out.word("policy", schedule.policy, cfg::policies);
  out.put_unless("power", schedule.power, 4);
  out.list("steps", schedule.drops, &Schedule::Drop::iteration);
  out.list("scales", schedule.drops, &Schedule::Drop::scale);
  out.put_unless("step", schedule.step, 1);
  out.put_unless("scale", schedule.scale, 1);
  out.put_unless("gamma", schedule.gamma, 1);
  out.put_unless("learning_rate_min", schedule.least_rate, 1e-5);
  out.put_unless("sgdr_cycle", schedule.first_cycle, 0);
  out.put_unless("sgdr_mult", schedule.cycle_growth, 2);
}

void write_optimiser(Writer& out, const Optimiser& optimiser) {
  out.put("momentum", optimiser.momentum);
  out.put("decay", optimiser.decay);
  out.flag("adam", optimiser.method == Method::adam);
  out.flag("adagrad", optimiser.method == Method::adagrad);
  out.put_unless("B1", optimiser.mean_momentum, 0.9F);
  out.put_unless("B2", optimiser.squares_momentum, 0.999F);
  out.put_unless("eps", optimiser.epsilon, 1e-6F);
  out.put_unless("ema_alpha", optimiser.averaging, 0);
}

void write_framing(Writer& out, const Framing& framing) {
  out.put_unless("min_crop", framing.least_side, 0);
  out.put_unless("max_crop", framing.most_side, 0);
  out.put_unless("aspect", framing.aspect, 1);
  out.put_unless("angle", framing.angle, 0);
  out.put_unless("blur", framing.blur, 0);
  out.flag("mixup", framing.mixup);
  out.flag("cutmix", framing.cutmix);
}

void write_net(Writer& out, const Network& network, const Recipe& recipe) {
  const Shape& input = network.input;
  out.section("net");
  out.put("batch", recipe.batch());
  out.put("subdivisions", recipe.subdivisions);
  out.put("width", input.width);
  out.put("height", input.height);
  out.put("channels", input.channels);
  out.flag("letter_box", recipe.letterbox);
  out.put_unless("bn_momentum", recipe.bn_momentum, new_statistic_weight);
  out.flag("standardize", network.scaling.standardised);
  write_optimiser(out, recipe.optimiser);
  write_schedule(out, recipe.schedule);
  out.put_unless("hue", recipe.augmentation.hue, 0);
  out.put_unless("saturation", recipe.augmentation.saturation, 1);
  out.put_unless("exposure", recipe.augmentation.exposure, 1);
  out.flag("flip", recipe.augmentation.flip, true);
  out.flag("mosaic", recipe.augmentation.mosaic);
  out.put_unless("resize_step", recipe.multi_scale.step, 32);
  write_framing(out, recipe.framing);
  if (const auto* head = network.layers.empty() ? nullptr : std::get_if<ClassHead>(&network.layers.back().operation)) {
    out.put_unless("label_smooth_eps", head->rules.label_smoothing, 0);
  }
}

void write_window(Writer& out, const Window& window) {
  out.put("size", window.size.width);
  out.put("stride", window.stride.width);
  out.put_unless("stride_y", window.stride.height, window.stride.width);
}

void write_kind(Writer& out, const Convolution& convolution) {
  const Window& window = convolution.window;
  const int64_t padding = window.padding.left / window.dilation.width;
  const bool centred = padding == window.size.width / 2;
  out.section("convolutional");
  out.flag("batch_normalize", convolution.batch_norm);
  out.put("filters", convolution.filters);
  out.put_unless("groups", convolution.groups, 1);
  write_window(out, window);
  out.put_unless("dilation", window.dilation.width, 1);
  out.put(centred ? "pad" : "padding", centred ? 1 : padding);
  out.word("activation", convolution.activation, cfg::activations);
}

void write_kind(Writer& out, const Connected& connected) {
  out.section("connected");
  out.flag("batch_normalize", connected.batch_norm);
  out.put("output", connected.outputs);
  out.word("activation", connected.activation, cfg::activations);
}

void write_kind(Writer& out, const LocalFilter& /*local*/) { out.section("local"); }  // which the reader refuses

void write_kind(Writer& out, const BatchNorm& /*norm*/) { out.section("batchnorm"); }

void write_kind(Writer& out, const Nonlinearity& layer) {
  out.section("activation");
  out.word("activation", layer.activation, cfg::activations);
}

void write_kind(Writer& out, const LocalResponse& response) {
  out.section("lrn");
  out.put("size", response.rule.size);
  out.put("alpha", response.rule.alpha);
  out.put("beta", response.rule.beta);
  out.put("kappa", response.rule.kappa);
}

void write_pool(Writer& out, std::string_view name, const Window& window) {
  out.section(name);
  write_window(out, window);
  out.put_unless("padding", window.padding.left + window.padding.right, window.size.width - 1);
}

void write_kind(Writer& out, const MaxPool& pool) { write_pool(out, "maxpool", pool.window); }

void write_kind(Writer& out, const AveragePool& pool) { write_pool(out, "local_avgpool", pool.window); }

void write_kind(Writer& out, const GlobalAverage& /*average*/) { out.section("avgpool"); }

void write_kind(Writer& out, const SpaceToDepth& fold) {
  out.section(fold.order == SpaceToDepth::Order::yolov2 ? "reorg" : "reorg3d");
  out.put("stride", fold.stride);
}

void write_kind(Writer& out, const Crop& crop) {
  out.section("crop");
  out.put("crop_width", crop.size.width);
  out.put("crop_height", crop.size.height);
  out.flag("flip", crop.flip);
  out.flag("noadjust", !crop.signed_values);
}

void write_kind(Writer& out, const Upsample& upsample) {
  out.section("upsample");
  out.put("stride", upsample.factor);
  out.put_unless("scale", upsample.gain, 1);
}

void write_kind(Writer& out, const Dropout& dropout) {
  out.section("dropout");
  out.put("probability", dropout.probability);
}

void write_anchors(Writer& out, const std::vector<Anchor>& anchors, int64_t classes) {
  out.list("anchors", anchors, [](Anchor anchor) { return fmt::format("{},{}", anchor.width, anchor.height); });
  out.put("classes", classes);
  out.put("num", anchors.size());
}

void write_kind(Writer& out, const YoloHead& head) {
  out.section(head.coding.gaussian ? "Gaussian_yolo" : "yolo");
  out.list("mask", head.mask);
  write_anchors(out, head.anchors, head.classes);
  out.put_unless("scale_x_y", head.coding.centre_scale, 1);
  out.flag("new_coords", head.coding.squashed);
  out.word("iou_loss", head.loss.box_loss, cfg::box_losses);
  out.put_unless("iou_normalizer", head.loss.box_weight, 0.75F);
  out.put_unless("obj_normalizer", head.loss.object_weight, 1);
  out.put_unless("delta_normalizer", head.loss.gradient_weight, 1);
  out.put_unless("max_delta", head.loss.max_box_delta, FLT_MAX);
  out.put("ignore_thresh", head.loss.ignore_iou);
  out.put("truth_thresh", head.loss.truth_iou);
  out.put_unless("iou_thresh", head.loss.extra_anchor_iou, 1);
  out.put_unless("label_smooth_eps", head.loss.label_smoothing, 0);
  out.flag("objectness_smooth", head.loss.smooth_objectness);
  out.put_unless("uc_normalizer", head.loss.deviation_weight, 1);
}

void write_kind(Writer& out, const RegionHead& head) {
  out.section("region");
  write_anchors(out, head.anchors, head.classes);
  out.put("coord_scale", head.rules.box_weight);
  out.put("object_scale", head.rules.object_weight);
  out.put("noobject_scale", head.rules.background_weight);
  out.put("class_scale", head.rules.class_weight);
  out.put("thresh", head.rules.ignore_iou);
  out.flag("softmax", head.rules.softmax);
  out.flag("bias_match", head.rules.matches_anchors);
  out.flag("rescore", head.rules.rescores);
}

void write_kind(Writer& out, const ClassHead& head) {
  out.section("softmax");
  out.put_unless("temperature", head.rules.temperature, 1);
}

void write_kind(Writer& out, const JointHead& head) {
  const auto both = [](const std::pair<int, int>& pair) { return fmt::format("{},{}", pair.first, pair.second); };
  out.section("joints");
  out.put("joints", head.joints);
  out.list("symmetric_joints", head.mirrored, both);
  out.list("limbs", head.limbs, both);
}

void write_head_recipe(Writer& out, Task task, const Recipe& recipe) {
  if (task == Task::pose) {
    out.put("crop_pad_inf", recipe.pose_crop.least_padding);
    out.put("crop_pad_sup", recipe.pose_crop.most_padding);
    out.put("shift", recipe.pose_crop.shift);
  }
  if (task != Task::detection) return;
  const float range = recipe.multi_scale.range;
  out.put("jitter", recipe.augmentation.jitter);
  out.put_unless("resize", recipe.augmentation.zoom, 1);
  out.put_unless("max", recipe.max_boxes, 200);
  if (range != 1) out.put("random", range == cfg::usual_scale_range ? 1 : range);
  if (recipe.suppression.weighs_distance) {
    out.put("nms_kind", "diounms");
    out.put("beta_nms", recipe.suppression.exponent);
  }
}

void write_layer(Writer& out, const Model& model, const Shapes& shapes, int index) {
  const Layer& layer = model.network.layers[index];
  const auto counting_back = [&](TensorId input) { return input - index; };
  const auto write_merge = [&](std::string_view name, Activation activation) {
    out.section(name);
    out.list("from", std::span(layer.inputs).subspan(1), counting_back);
    out.word("activation", activation, cfg::activations);
  };
  std::visit(Overloaded{[&](const Concat& concat) {
                          out.section("route");
                          out.list("layers", layer.inputs, counting_back);
                          out.put_unless("groups", concat.parts, 1);
                          if (concat.parts > 1) out.put("group_id", concat.part);
                        },
                        [&](const Add& add) { write_merge("shortcut", add.activation); },
                        [&](const Gate& gate) {
                          write_merge(shapes[layer.inputs[0]] == shapes[index] ? "sam" : "scale_channels",
                                      gate.activation);
                        },
                        [&](const auto& kind) { write_kind(out, kind); }},
             layer.operation);
  if (const std::optional<Task> task = task_of(layer.operation)) write_head_recipe(out, *task, model.recipe);
  if (layer.shares_with) out.put("share_index", *layer.shares_with);
  out.put_unless("learning_rate", layer.learning_rate_scale, 1);
  for (const Freeze& freeze : model.recipe.freezes) {
    if (freeze.layers == index + 1) out.put("stopbackward", std::max<int64_t>(freeze.until, 1));
  }
  if (const auto* head = std::get_if<ClassHead>(&layer.operation); head != nullptr && head->rules.squared_error != 0) {
    out.section("cost");
    out.put_unless("scale", head->rules.squared_error, 1);
  }
}

/// The reader is the one judge of what the format can say: whatever does not read back was not said.
void check_reads_back(const std::string& text, const Model& model) {
  constexpr std::string_view refusal = "Darknet's format cannot express";
  Model read;
  try {
    read = parse_darknet_cfg(text, "", {}, [](const std::string&) {});
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} this model: {}", refusal, error.what()));
  }
  for (int index = 0; index < model.network.layer_count(); ++index) {
    const Layer& wanted = model.network.layers[index];
    const Layer& found = read.network.layers[index];
    if (found.operation != wanted.operation || found.inputs != wanted.inputs || wanted.decay) {
      throw InputError(wanted.origin, fmt::format("{} {}", refusal, model.network.describe(index)),
                       "Its windows are square and evenly padded, and only a route can skip the layer before it.");
    }
  }
  Recipe wanted = model.recipe;
  std::ranges::sort(wanted.freezes, {}, &Freeze::layers);
  if (read.recipe != wanted || read.network.scaling != model.network.scaling) {
    throw InputError(fmt::format("{} this model's training settings", refusal),
                     "It keeps jitter, resize, max, random and nms_kind in a [yolo] layer, steps only with "
                     "policy=steps, and one stopbackward for each layer.");
  }
}

}  // namespace

std::string format_darknet_cfg(const Model& model) {
  const Shapes shapes = infer_shapes(model.network);  // what follows counts on a sound network
  Writer out;
  write_net(out, model.network, model.recipe);
  for (int index = 0; index < model.network.layer_count(); ++index) write_layer(out, model, shapes, index);
  check_reads_back(out.text(), model);
  return out.text();
}

}  // namespace snugnet
