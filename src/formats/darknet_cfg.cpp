#include "formats/darknet_cfg.hpp"

#include <fmt/core.h>

#include "formats/cfg_foreign_keys.hpp"
#include "formats/cfg_layers.hpp"
#include "formats/cfg_recipe.hpp"

namespace snugnet {
namespace {

using cfg::Section;

void check_classes(const Network& network, const Section& section, const YoloHead& head) {
  if (network.classes() == 0 || network.classes() == head.classes) return;
  throw section.fault("classes",
                      fmt::format("this head has {} classes, but the one on line {} has {}", head.classes,
                                  network.layers[network.heads().back()].origin.line, network.classes()),
                      "Give every [yolo] section the same classes, or use --set classes=N.");
}

void add_layer(Model& model, Section& section, float label_smoothing, const Warn& warn) {
  const int index = model.network.layer_count();
  Layer layer = cfg::read_layer(section, {index, label_smoothing, warn});
  if (const auto* head = std::get_if<YoloHead>(&layer.operation)) {
    check_classes(model.network, section, *head);
    cfg::read_head_recipe(section, model.recipe);
  }
  if (const int64_t until = section.integer("stopbackward", 0, cfg::from_zero); until > 0) {
    model.recipe.freezes.push_back({.layers = index + 1, .until = until > 1 ? until : 0});
  }
  section.report_unknown_keys(warn);
  model.network.layers.push_back(std::move(layer));
}

}  // namespace

Model read_darknet_cfg(const Path& path, std::span<const Override> overrides, const Warn& warn) {
  return parse_darknet_cfg(read_text_file(path, "model file"), path.string(), overrides, warn);
}

Model parse_darknet_cfg(std::string_view text, const std::string& name, std::span<const Override> overrides,
                        const Warn& warn) {
  std::vector<Section> sections = cfg::model_sections(text, name, overrides, warn);
  Section& net = sections.front();
  for (const Section& section : std::span(sections).subspan(1)) cfg::check_is_layer(section);
  cfg::check_foreign_keys(net, "net", warn);
  Model model = {.network = {.input = cfg::read_input_shape(net)}, .recipe = cfg::read_recipe(net, warn)};
  const float label_smoothing = net.real("label_smooth_eps", 0.0F, cfg::fraction);
  net.report_unknown_keys(warn);

  for (Section& section : std::span(sections).subspan(1)) add_layer(model, section, label_smoothing, warn);
  try {
    infer_shapes(model.network);
  } catch (const InputError& misfit) {
    throw cfg::blame_overrides(misfit, overrides);
  }
  return model;
}

}  // namespace snugnet
