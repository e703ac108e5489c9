#include "formats/darknet/cfg.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "formats/darknet/cfg_foreign_keys.hpp"
#include "formats/darknet/cfg_layers.hpp"
#include "formats/darknet/cfg_recipe.hpp"
#include "formats/darknet/cfg_words.hpp"
#include "graph/edits.hpp"
#include "graph/shape_inference.hpp"

namespace snugnet {
namespace {

using cfg::Section;

/// What `stopbackward` says: the first layers are kept as they are.
struct Freeze {
  int layers;
  int64_t until;
};

/// Reads the layers in turn, and checks what holds between them.
class CfgReader {
 public:
  CfgReader(std::span<Section> sections, const Warn& warn)
      : layers_(sections.subspan(1)), model_(start(sections.front(), warn)) {
    for (size_t index = 0; index < layers_.size(); ++index) {
      model_.unread = layers_.subspan(index + 1);
      read(layers_[index]);
      layers_[index].report_unknown_keys(warn);
    }
    cfg::check_foreign_keys(model_.net, model_.net_kind, warn);
    model_.net.report_unknown_keys(warn);
  }

  Model finish(std::span<const Override> overrides) const {
    check_sharing(shaped(overrides));
    Network network = model_.builder.finish();
    for (const Freeze& freeze : freezes_) {
      const auto is_before = [&](const Parameter& parameter) { return parameter.layer < freeze.layers; };
      network = with_frozen(std::move(network), is_before, freeze.until);
    }
    check_class_count(network);
    cfg::check_size_count(model_.net, network.input.size(), model_.recipe.multi_scale);
    return {std::move(network), model_.recipe};
  }

 private:
  static cfg::ModelDraft start(Section& net, const Warn& warn) {
    cfg::check_foreign_keys(net, "net", warn);
    const Shape input = cfg::read_input_shape(net);
    return {net, warn, NetworkBuilder(input, cfg::read_scaling(net, input.channels)), cfg::read_recipe(net, warn)};
  }

  bool finds_boxes(TensorId head) const { return targets_of(model_.network().nodes[head].operation) == Targets::boxes; }

  void read(Section& section) {
    const Network& network = model_.network();
    if (cfg::kind_of(section) == cfg::LayerKind::cost) {
      if (network.get_if<ClassHead>(model_.last()) != nullptr) return;
      throw InputError(section.origin(), "Snugnet supports [cost] only after [softmax]",
                       "For a classifier, put [softmax] before it. Snugnet cannot train towards target images.");
    }
    if (last_head_ && !finds_boxes(*last_head_)) {
      throw InputError(section.origin(), fmt::format("[{}] follows the model's head", section.name()),
                       "Nothing but [cost] may follow [softmax], and nothing may follow [joints].");
    }
    cfg::read_layer(section, model_);
    if (is_head(network.nodes.back().operation)) {
      if (last_head_) check_heads_agree(*last_head_, model_.last(), section);
      last_head_ = model_.last();
    }
    if (const int64_t stop = section.integer("stopbackward", 0, cfg::from_zero); stop > 0) {
      const Freeze freeze = {network.layer_count(), stop > 1 ? stop : never};
      std::erase_if(freezes_, [&](const Freeze& earlier) { return earlier.until <= freeze.until; });
      freezes_.push_back(freeze);
    }
  }

  void check_heads_agree(TensorId earlier, TensorId head, const Section& section) const {
    const Network& network = model_.network();
    const int line = network.layers[network.nodes[earlier].layer].origin.line;
    if (!finds_boxes(head)) {
      throw InputError(section.origin(), fmt::format("the model already has a head on line {}", line),
                       "Only a detector may have several, and then all must find boxes.");
    }
    if (network.classes_of(earlier) == network.classes_of(head)) return;
    throw section.fault("classes",
                        fmt::format("this head has {} classes, but the one on line {} has {}", network.classes_of(head),
                                    line, network.classes_of(earlier)),
                        "Give every [yolo] section the same classes, or use --set classes=N.");
  }

  Network shaped(std::span<const Override> overrides) const {
    Network network = model_.network();
    try {
      shape_parameters(network);
    } catch (const InputError& misfit) {
      throw cfg::blame_overrides(misfit, overrides);
    }
    return network;
  }

  void check_sharing(const Network& network) const {
    const Shapes shapes = infer_shapes(network);
    for (int layer = 0; layer < network.layer_count(); ++layer) {
      const TensorId node = network.layers[layer].first;
      if (network.nodes[node].parameters.empty()) continue;
      const int owner = network.parameters[network.nodes[node].parameters.front()].layer;
      if (!parameters_fit(network, shapes, node)) throw cfg::unfit_to_share(layers_[layer], network, owner);
      const auto parts_them = [&](const Freeze& freeze) { return owner < freeze.layers && freeze.layers <= layer; };
      if (std::ranges::none_of(freezes_, parts_them)) continue;
      throw layers_[layer].fault("share_index", fmt::format("stopbackward freezes layer {}, but not this one", owner),
                                 "Freeze both or neither.");
    }
  }

  /// A classifier does not state its classes: they are the values that reach its head.
  static void check_class_count(const Network& network) {
    const auto most = static_cast<int64_t>(cfg::class_count.most);
    if (network.classes() <= most) return;
    throw InputError(network.layers.back().origin,
                     fmt::format("[softmax] is given {} values, more than the limit of {} classes",
                                 with_thousands(network.classes()), with_thousands(most)),
                     "Put [avgpool] or [connected] before it, with one output for each class.");
  }

  std::span<Section> layers_;
  cfg::ModelDraft model_;
  std::optional<TensorId> last_head_;
  std::vector<Freeze> freezes_;  // without those that a later one covers
};

}  // namespace

Model read_darknet_cfg(const Path& path, std::span<const Override> overrides, const Warn& warn) {
  return parse_darknet_cfg(read_text_file(path, "model file"), path.string(), overrides, warn);
}

Model parse_darknet_cfg(std::string_view text, const std::string& name, std::span<const Override> overrides,
                        const Warn& warn) {
  std::vector<Section> sections = cfg::model_sections(text, name, overrides, warn);
  for (const Section& section : std::span(sections).subspan(1)) cfg::check_is_layer(section);
  return CfgReader(sections, warn).finish(overrides);
}

}  // namespace snugnet
