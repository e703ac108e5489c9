#include "formats/built_in/description.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "formats/built_in/detector.hpp"
#include "formats/darknet/cfg_recipe.hpp"
#include "graph/edits.hpp"

namespace snugnet::built_in {
namespace {

using cfg::fraction;
using cfg::from_zero;
using cfg::Section;

constexpr cfg::Range factor = {1, 10};

struct Backbone {
  const Architecture& architecture;
  std::string repository;
};

/// OWNER/ARCHITECTURE.TAG, of which the first and the last part may be left out.
Backbone read_backbone(Section& section) {
  section.require("backbone", "resnet18");
  const std::string_view given = section.text("backbone").value_or("");
  const size_t slash = given.find('/');
  const std::string_view owner = slash == std::string_view::npos ? "timm" : given.substr(0, slash);
  const std::string_view model = given.substr(slash + 1);
  std::vector<std::string_view> known;
  for (const Architecture& architecture : architectures()) {
    known.push_back(architecture.name);
    if (model == architecture.name && model == given)
      return {architecture, fmt::format("{}/{}.{}", owner, model, architecture.usual_tag)};
    if (model.substr(0, model.find('.')) == architecture.name)
      return {architecture, fmt::format("{}/{}", owner, model)};
  }
  throw section.fault("backbone", "Snugnet has no such architecture",
                      fmt::format("It has {}, with a tag of timm's after a dot if you wish. {}", fmt::join(known, ", "),
                                  cfg::suggest(model, known, "For weights in a folder, use --pretrained.")));
}

Shape read_input(Section& section, int64_t multiple) {
  const auto side = [&](std::string_view key) {
    section.require(key, "448");
    const int64_t length = section.integer(key, 0, {coarsest_stride, cfg::image_side.most});
    if (length % multiple == 0) return length;
    throw section.fault(key, fmt::format("it must be a multiple of {}", multiple),
                        fmt::format("Use {} or {}.", length / multiple * multiple, round_up(length, multiple)));
  };
  return {3, side("height"), side("width")};
}

/// ImageNet's, which most pretrained weights expect.
InputScaling read_input_scaling(Section& section) {
  InputScaling scaling = cfg::read_scaling(section, 3);
  if (!section.text("mean")) scaling.mean = {0.485, 0.456, 0.406};
  if (!section.text("std")) scaling.deviation = {0.229, 0.224, 0.225};
  return scaling;
}

/// A linear warm-up, and a cosine down to a hundredth.
Schedule read_cosine_schedule(Section& section) {
  Schedule schedule = {.rate = section.real("learning_rate", 0.001, from_zero),
                       .iterations = section.integer("max_batches", 0, from_zero),
                       .policy = Policy::warm_restarts,
                       .power = 1,
                       .epochs = section.integer("epochs", 0, cfg::epoch_count)};
  if (section.is_set("epochs") && !section.is_set("max_batches")) schedule.iterations = 0;
  schedule.burn_in = section.integer("burn_in", std::min<int64_t>(schedule.iterations / 20, 1000), from_zero);
  schedule.least_rate = schedule.rate / 100;
  return schedule;
}

/// The average looks back over a tenth of the run, and takes the weights' place shortly before its end.
Optimiser read_adamw(Section& section, int64_t iterations) {
  const auto span = static_cast<float>(std::clamp<int64_t>(iterations / 10, 2, 10'000));
  return {.decay = section.real("decay", 0.0F, fraction),
          .method = Method::adamw,
          .beta2 = section.real("b2", 0.99F, {0, 0.999999}),
          .epsilon = 1e-8F,
          .ema_decay = section.real("ema_alpha", 1 - 1 / span, {0, 0.999999}),
          .ema_settling = std::min<int64_t>(iterations / 4, 100)};
}

/// In a very short run the running statistics must move faster, or their starting values would spoil inference.
float norm_momentum(int64_t iterations) {
  return std::clamp(iterations > 0 ? 20 / static_cast<float>(iterations) : 0, 0.05F, 0.25F);
}

Recipe read_shared_recipe(Section& section, const Warn& warn) {
  const cfg::Batch batch = cfg::read_batch(section, warn);
  Recipe recipe = {.mini_batch = batch.mini_batch, .subdivisions = batch.subdivisions, .aligns_corners = false};
  recipe.schedule = read_cosine_schedule(section);
  recipe.optimiser = read_adamw(section, recipe.schedule.iterations);
  recipe.augmentation = {.hue = section.real("hue", 0.0F, fraction),
                         .saturation = section.real("saturation", 1.0F, factor),
                         .exposure = section.real("exposure", 1.0F, factor),
                         .flip = section.flag("flip")};
  return recipe;
}

void finish_detector(Section& section, Blocks& net, const Levels& backbone, int64_t classes, Recipe& recipe) {
  const double mosaic_share = section.real("mosaic_share", 0.0, fraction);
  recipe.scale_jitter = {.zoom = section.real("zoom", 1.0F, factor),
                         .aspect = section.real("aspect", 1.0F, factor),
                         .flips_vertically = section.flag("flip_vertical"),
                         .mosaic_until = std::llround(mosaic_share * static_cast<double>(recipe.schedule.iterations)),
                         .mixup = section.real("mixup_share", 0.0F, fraction)};
  recipe.max_boxes = section.integer("max", recipe.max_boxes, cfg::box_count);
  recipe.suppression.most_overlap = section.real("nms", recipe.suppression.most_overlap, fraction);
  recipe.letterbox = recipe.ranks_by_map50_95 = true;
  const AlignedRules loss = {.class_weight = section.real("class_weight", 1.0F, from_zero),
                             .box_weight = section.real("box_weight", 1.0F, from_zero),
                             .distribution_weight = section.real("distribution_weight", 1.0F, from_zero)};
  add_detector(net, backbone, {section.integer("neck", 64, {8, 1024}), section.integer("depth", 1, {0, 16})},
               {classes, loss});
}

void finish_classifier(Section& section, Blocks& net, Feature pooled, std::string_view name, int64_t classes,
                       const Shape& input, Recipe& recipe) {
  const int64_t side = std::max(input.width, input.height);
  recipe.framing = {.least_side = side,
                    .most_side = std::llround(section.real("zoom", 1.0, factor) * static_cast<double>(side)),
                    .aspect = section.real("aspect", 1.0F, factor),
                    .angle = section.real("angle", 0.0F, {0, 180}),
                    .margin = side / 7,  // ImageNet's custom: 224 of 256
                    .shrinks = true};
  pooled = net.apply(Dropout{section.real("dropout", 0.0F, {0, 0.99})}, {pooled});
  net.apply(ClassHead{{.label_smoothing = section.real("label_smooth_eps", 0.0F, fraction)}},
            {net.linear(pooled, classes, std::string(name))});
}

}  // namespace

bool is_description(std::string_view text) {
  for (const std::string_view line : split_lines(text)) {
    if (const std::string_view first = cfg::without_comment(line); !first.empty())
      return is_among(lower_case(first), "[detector] [classifier]");
  }
  return false;
}

std::vector<Section> description_sections(std::string_view text, const std::string& name,
                                          std::span<const Override> overrides, const Warn& warn) {
  std::vector<Section> sections = cfg::parse_sections(text, name, warn);
  ensure(!sections.empty(), "a description starts with its section");
  if (sections.size() > 1)
    throw InputError(sections[1].origin(), "a built-in model has one section", "Put all the keys in the first.");
  for (const auto& [key, value] : overrides) sections.front().set(lower_case(trim(key)), trim(value));
  return sections;
}

Model parse_description(std::string_view text, const std::string& name, std::span<const Override> overrides,
                        const Warn& warn) {
  Section section = description_sections(text, name, overrides, warn).front();
  const bool detects = section.name() == "detector";
  const Shape input = read_input(section, detects ? coarsest_stride : 1);
  const int64_t classes = section.integer("classes", 1, cfg::class_count);
  const auto [architecture, repository] = read_backbone(section);
  const bool pretrained = section.flag("pretrained", true);
  const float backbone_rate = section.real("backbone_rate", 1.0F, {0, 100});
  Recipe recipe = read_shared_recipe(section, warn);

  NetworkBuilder builder(input, read_input_scaling(section));
  Blocks net(builder, {name});
  net.batch_norm.momentum = norm_momentum(recipe.schedule.iterations);
  net.learning.group.rate_scale = pretrained ? backbone_rate : 1;
  const Levels levels = architecture.trunk(net);
  const Feature pooled = detects ? Feature{} : architecture.pool(net, levels.back());
  const int backbone_layers = net.layer_count();
  net.learning = {};
  detects ? finish_detector(section, net, levels, classes, recipe)
          : finish_classifier(section, net, pooled, architecture.classifier, classes, input, recipe);
  if (pretrained) recipe.pretraining = {repository, std::string(architecture.name), backbone_layers};

  Network network = builder.finish();
  if (const int64_t stop = section.integer("stopbackward", 0, from_zero); stop > 0) {
    const auto in_backbone = [&](const Parameter& parameter) { return parameter.layer < backbone_layers; };
    network = with_frozen(std::move(network), in_backbone, stop > 1 ? stop : never);
  }
  section.report_unknown_keys(warn);
  return {std::move(network), std::move(recipe)};
}

}  // namespace snugnet::built_in
