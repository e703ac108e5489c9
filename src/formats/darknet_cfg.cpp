#include "formats/darknet_cfg.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "formats/cfg_foreign_keys.hpp"
#include "formats/cfg_layers.hpp"
#include "formats/cfg_recipe.hpp"

namespace snugnet {
namespace {

using cfg::Section;

bool is_net(const Section& section) { return section.name() == "net" || section.name() == "network"; }
bool is_head(const Section& section) { return section.name() == "yolo"; }

void check_outline(std::span<const Section> sections, const std::string& name) {
  if (sections.empty() || !is_net(sections.front())) {
    throw InputError(sections.empty() ? Location{name} : sections.front().origin(),
                     "a model file starts with [net], and this does not", "Check the path, or add the section.");
  }
  if (sections.size() == 1) throw InputError({name}, "no layer follows [net]", "Check that the file is complete.");
  if (const auto second = std::ranges::find_if(sections.subspan(1), is_net); second != sections.end()) {
    throw InputError(second->origin(), fmt::format("[net] was already given on line {}", sections[0].origin().line),
                     "Join the two sections.");
  }
}

void apply_override(const Override& given, std::span<Section> sections) {
  const std::string key = lower_case(trim(given.key));
  const std::string_view value = trim(given.value);
  if (key != "random" && key != "classes") return sections.front().set(key, value);
  if (std::ranges::none_of(sections, is_head)) {
    throw InputError(fmt::format("--set {}={}: the model has no [yolo] layer to take it", key, value), "Leave it out.");
  }
  for (Section& section : sections) {
    if (is_head(section)) section.set(key, value);
  }
}

/// Gives the convolution before a head the filters that the head's classes need.
void fit_filters(Network& network, const Section& section, const YoloHead& head) {
  auto* convolution = network.layers.empty() ? nullptr : std::get_if<Convolution>(&network.layers.back().operation);
  if (convolution == nullptr) {
    throw section.fault("classes", fmt::format("no convolution stands before the head at {}", section.origin().text()),
                        "Change classes and filters in the file instead.");
  }
  convolution->filters = std::ssize(head.mask) * head.values_per_box();
}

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
    if (section.is_set("classes")) fit_filters(model.network, section, *head);
    cfg::read_head_recipe(section, model.recipe);
  }
  if (const int64_t until = section.integer("stopbackward", 0, cfg::from_zero); until > 0) {
    model.recipe.freezes.push_back({.layers = index + 1, .until = until > 1 ? until : 0});
  }
  section.report_unknown_keys(warn);
  model.network.layers.push_back(std::move(layer));
}

/// A misfit is reported at a line of the file, so the message must also own up to any --set that shaped the network.
void check_shapes(const Network& network, std::span<const Override> overrides) {
  try {
    infer_shapes(network);
  } catch (const InputError& error) {
    std::string shaping;
    for (const Override& given : overrides) {
      const std::string key = lower_case(trim(given.key));
      if (key == "width" || key == "height" || key == "channels" || key == "classes") {
        shaping += fmt::format(" --set {}={}", key, given.value);
      }
    }
    if (shaping.empty()) throw;
    throw InputError(fmt::format("with{}: {}", shaping, error.what()));
  }
}

}  // namespace

Model read_darknet_cfg(const Path& path, std::span<const Override> overrides, const Warn& warn) {
  return parse_darknet_cfg(read_text_file(path, "model file"), path.string(), overrides, warn);
}

Model parse_darknet_cfg(std::string_view text, const std::string& name, std::span<const Override> overrides,
                        const Warn& warn) {
  std::vector<Section> sections = cfg::parse_sections(text, name, warn);
  check_outline(sections, name);
  for (const Override& given : overrides) apply_override(given, sections);

  Section& net = sections.front();
  cfg::check_foreign_keys(net, "net", warn);
  Model model = {.network = {.input = cfg::read_input_shape(net)}, .recipe = cfg::read_recipe(net, warn)};
  const float label_smoothing = net.real("label_smooth_eps", 0.0F, cfg::fraction);
  net.report_unknown_keys(warn);

  for (Section& section : std::span(sections).subspan(1)) add_layer(model, section, label_smoothing, warn);
  check_shapes(model.network, overrides);
  return model;
}

}  // namespace snugnet
