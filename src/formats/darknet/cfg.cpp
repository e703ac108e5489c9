#include "formats/darknet/cfg.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "formats/darknet/cfg_foreign_keys.hpp"
#include "formats/darknet/cfg_heads.hpp"
#include "formats/darknet/cfg_recipe.hpp"
#include "graph/weights.hpp"

namespace snugnet {
namespace {

using cfg::Section;

void check_heads_agree(const Network& network, const Section& section) {
  const std::vector<int> heads = network.heads();
  if (heads.size() < 2) return;
  const int earlier = heads[heads.size() - 2];
  const int line = network.layers[earlier].origin.line;
  if (network.task() != Task::detection) {
    throw InputError(section.origin(), fmt::format("the model already has a head on line {}", line),
                     "Only a detector may have several, and then all must find boxes.");
  }
  if (network.classes_of(earlier) == network.classes()) return;
  throw section.fault("classes",
                      fmt::format("this head has {} classes, but the one on line {} has {}", network.classes(), line,
                                  network.classes_of(earlier)),
                      "Give every [yolo] section the same classes, or use --set classes=N.");
}

void add_layer(Model& model, Section& net, Section& section, const Warn& warn) {
  auto& [network, recipe] = model;
  if (section.name() == "cost") return cfg::read_cost(section, network, warn);
  if (!network.heads().empty() && network.task() != Task::detection) {
    throw InputError(section.origin(), fmt::format("[{}] follows the model's head", section.name()),
                     "Nothing but [cost] may follow [softmax], and nothing may follow [joints].");
  }
  const int index = network.layer_count();
  network.layers.push_back(cfg::read_layer(section, {index, net.real("label_smooth_eps", 0.0F, cfg::fraction), warn}));
  const std::optional<Task> task = task_of(network.layers.back().operation);
  if (task) check_heads_agree(network, section);
  if (task == Task::detection) cfg::read_head_recipe(section, recipe);
  if (task == Task::classification) cfg::read_classifier_recipe(net, network.input, recipe);
  if (task == Task::pose) {
    cfg::read_pose_recipe(net, section, recipe);
    // Without pairs a mirrored left hand would be taught as a left hand, so only an explicit flip=1 mirrors.
    const bool has_pairs = !network.head<JointHead>().mirrored.empty();
    recipe.augmentation.flip = net.flag("flip", has_pairs);
    if (recipe.augmentation.flip && !has_pairs) {
      warn(section.about("symmetric_joints", "flip=1 mirrors images, but left and right joints do not change places"));
    }
  }
  if (const int64_t until = section.integer("stopbackward", 0, cfg::from_zero); until > 0) {
    recipe.freezes.push_back({.layers = index + 1, .until = until > 1 ? until : 0});
  }
}

/// Leaves the layer pointing at the one that owns the weights.
void settle_sharing(Model& model, const Shapes& shapes, int index, const Section& section) {
  Network& network = model.network;
  std::optional<int>& shares_with = network.layers[index].shares_with;
  if (!shares_with) return;
  const int owner = network.layers[*shares_with].shares_with.value_or(*shares_with);
  shares_with = owner;
  if (!std::holds_alternative<Convolution>(network.layers[owner].operation) ||
      filters_of(network, shapes, owner) != filters_of(network, shapes, index)) {
    throw section.fault("share_index", fmt::format("the weights of {} do not fit this layer", network.describe(owner)),
                        "Both must be convolutions with the same size, filters, input channels and batch_normalize.");
  }
  const auto parts_them = [&](const Freeze& freeze) { return owner < freeze.layers && freeze.layers <= index; };
  if (std::ranges::any_of(model.recipe.freezes, parts_them)) {
    throw section.fault("share_index", fmt::format("stopbackward freezes layer {}, but not this one", owner),
                        "Freeze both or neither.");
  }
}

/// A classifier does not state its classes: they are the values that reach its head.
void check_class_count(const Network& network) {
  const auto most = static_cast<int64_t>(cfg::class_count.most);
  if (network.classes() <= most) return;
  throw InputError(network.layers.back().origin,
                   fmt::format("[softmax] is given {} values, more than the limit of {} classes",
                               with_thousands(network.classes()), with_thousands(most)),
                   "Put [avgpool] or [connected] before it, with one output for each class.");
}

Shapes shapes_or_blame(const Network& network, std::span<const Override> overrides) {
  try {
    return infer_shapes(network);
  } catch (const InputError& misfit) {
    throw cfg::blame_overrides(misfit, overrides);
  }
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
  Network& network = model.network;
  network.scaling.standardised = net.flag("standardize");
  for (Section& section : std::span(sections).subspan(1)) {
    add_layer(model, net, section, warn);
    section.report_unknown_keys(warn);
  }
  const Task task = network.heads().empty() ? Task::detection : network.task();
  if (task == Task::detection) cfg::check_foreign_keys(net, "detector's net", warn);
  if (task == Task::classification) cfg::check_foreign_keys(net, "classifier's net", warn);
  if (task == Task::pose) cfg::check_foreign_keys(net, "pose model's net", warn);
  net.report_unknown_keys(warn);

  const Shapes shapes = shapes_or_blame(network, overrides);
  for (int index = 0; index < network.layer_count(); ++index) settle_sharing(model, shapes, index, sections[index + 1]);
  check_class_count(network);
  cfg::check_size_count(net, network.input.size(), model.recipe.multi_scale);
  return model;
}

}  // namespace snugnet
