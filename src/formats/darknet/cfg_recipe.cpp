#include "formats/darknet/cfg_recipe.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace snugnet::cfg {
namespace {

constexpr Range degrees = {0, 360};
constexpr Range batch_size = {1, 1 << 20};
constexpr Range colour_factor = {0.01, 100};

/// The range of sizes that `random=1` stands for.
constexpr float usual_scale_range = 1.4F;

constexpr Word<Policy> policies[] = {{"constant", Policy::constant}, {"steps", Policy::steps},
                                     {"step", Policy::step},         {"exp", Policy::exponential},
                                     {"poly", Policy::polynomial},   {"sigmoid", Policy::sigmoid},
                                     {"random", Policy::random},     {"sgdr", Policy::warm_restarts}};

std::vector<Schedule::Drop> read_drops(Section& net, Policy policy, const Warn& warn) {
  const std::vector<double> steps = net.reals("steps", {});  // scripts leave fractions: 0.8 x max_batches
  const std::vector<double> scales = net.reals("scales", from_zero);
  if (policy != Policy::steps) {
    if (!steps.empty() && !net.is_set("policy")) warn(net.about("steps", "this has no effect without policy=steps"));
    return {};
  }
  if (steps.empty() || scales.empty()) {
    throw net.fault("policy", "this needs both steps and scales", "Give them like steps=4800,5400 and scales=.1,.1.");
  }
  const std::string_view culprit = net.is_set("steps") ? "steps" : "scales";
  const std::string counts = fmt::format("steps has {} values and scales has {}", steps.size(), scales.size());
  if (scales.size() < steps.size()) throw net.fault(culprit, counts, "Give one scale for each step.");
  if (scales.size() > steps.size()) warn(net.about(culprit, counts + ", so the last scales are ignored"));
  std::vector<Schedule::Drop> drops(steps.size());
  for (size_t i = 0; i < drops.size(); ++i) drops[i] = {static_cast<int64_t>(steps[i]), scales[i]};
  return drops;
}

Schedule read_schedule(Section& net, const Warn& warn) {
  Schedule schedule;
  schedule.rate = net.real("learning_rate", 0.001, from_zero);
  schedule.iterations = net.integer("max_batches", 0, from_zero);
  schedule.epochs = net.integer("epochs", 0, epoch_count);
  if (net.is_set("epochs") && !net.is_set("max_batches")) schedule.iterations = 0;
  schedule.burn_in = net.integer("burn_in", 0, from_zero);
  schedule.policy = net.word("policy", Policy::constant, policies);
  schedule.power = net.real("power", 4.0, from_zero);
  schedule.drops = read_drops(net, schedule.policy, warn);
  schedule.step = net.integer("step", 1, from_one);
  schedule.scale = net.real("scale", 1.0, from_zero);
  schedule.gamma = net.real("gamma", 1.0, from_zero);
  schedule.least_rate = net.real("learning_rate_min", 1e-5, from_zero);
  schedule.first_cycle = net.integer("sgdr_cycle", 0, from_one);
  schedule.cycle_growth = net.integer("sgdr_mult", 2, from_one);
  return schedule;
}

Method read_method(Section& net) {
  std::vector<Word<Method>> chosen = {{"adam", Method::adam}, {"adagrad", Method::adagrad}, {"adamw", Method::adamw}};
  std::erase_if(chosen, [&](const Word<Method>& method) { return !net.flag(method.text); });
  // One that --set switches on replaces the file's.
  const auto is_the_files = [&](const Word<Method>& method) { return !net.is_set(method.text); };
  if (!std::ranges::all_of(chosen, is_the_files)) std::erase_if(chosen, is_the_files);
  if (chosen.size() < 2) return chosen.empty() ? Method::sgd : chosen.front().value;
  throw net.fault(chosen[1].text, fmt::format("{} is switched on too", chosen[0].text), "Choose one of them.");
}

Optimiser read_optimiser(Section& net) {
  constexpr Range momentum = {0, 0.999999};
  const Method method = read_method(net);
  const bool adamw = method == Method::adamw;  // which has PyTorch's defaults
  return {.momentum = net.real("momentum", 0.9F, {0, 0.9999}),
          .decay = net.real("decay", adamw ? 0.01F : 0.0001F, fraction),
          .method = method,
          .beta1 = net.real("b1", 0.9F, momentum),
          .beta2 = net.real("b2", 0.999F, momentum),
          .epsilon = net.real("eps", adamw ? 1e-8F : 1e-6F, {1e-20, 1000}),
          .ema_decay = net.real("ema_alpha", 0.0F, momentum)};
}

Suppression read_suppression(Section& head) {
  enum class Kind : uint8_t { plain, greedy, distance };
  static constexpr Word<Kind> kinds[] = {
      {"default", Kind::plain}, {"greedynms", Kind::greedy}, {"diounms", Kind::distance}};
  const Kind kind = head.word("nms_kind", Kind::plain, kinds);
  const float beta = head.real("beta_nms", 0.6F, from_zero);
  return {.weighs_distance = kind != Kind::plain, .exponent = kind == Kind::distance ? beta : 0.6F};
}

}  // namespace

Shape read_input_size(Section& net) {
  net.require("width", "416");
  net.require("height", "416");
  net.require("channels", "3");
  return {.channels = net.integer("channels", 0, image_side),
          .height = net.integer("height", 0, image_side),
          .width = net.integer("width", 0, image_side)};
}

int64_t read_channels(Section& net) {
  const int64_t channels = net.integer("channels", 0, image_side);
  if (channels == 1 || channels == 3) return channels;
  throw net.fault("channels", "images are read as grey or as colour", "It must be 1 or 3.");
}

Shape read_input_shape(Section& net) {
  const Shape input = read_input_size(net);
  return {read_channels(net), input.height, input.width};
}

InputScaling read_scaling(Section& net, int64_t channels) {
  const auto for_each_channel = [&](std::string_view key, double fallback, Range range) {
    const std::vector<double> values = net.reals(key, range);
    if (values.size() <= 1 || values.size() == channels) return values.empty() ? std::vector{fallback} : values;
    throw net.fault(key,
                    fmt::format("these are {} values for {}", values.size(), counted(channels, "channel", "channels")),
                    "Give one for all channels, or one each for red, green and blue.");
  };
  return {for_each_channel("mean", 0, fraction), for_each_channel("std", 1, {1e-4, 1}), net.flag("standardize")};
}

Batch read_batch(Section& net, const Warn& warn, std::string_view key) {
  const int64_t batch = net.integer(key, 1, batch_size);
  const int64_t subdivisions = net.integer("subdivisions", 1, batch_size);
  const std::string_view culprit = net.is_set(key) ? key : "subdivisions";
  if (batch < subdivisions) {
    throw net.fault(culprit, fmt::format("a batch of {} cannot be cut into {} parts", batch, subdivisions),
                    "subdivisions must be at most batch. Lower the one, or raise the other.");
  }
  if (batch % subdivisions != 0) {
    warn(net.about(culprit, fmt::format("{} subdivisions do not divide a batch of {}. As in Darknet, the remainder is "
                                        "lost, so the batch is {}",
                                        subdivisions, batch, batch - batch % subdivisions)));
  }
  return {batch / subdivisions, subdivisions};
}

float read_random(Section& head) {
  constexpr float widest = 4;
  const float given = head.real("random", 0.0F, {0, widest});
  if (given > 0 && given < 1 / widest) {
    throw head.fault("random", fmt::format("this would scale the input by more than {} times", widest),
                     fmt::format("Use 0 for a fixed size, 1 for the usual range, or a factor of up to {}.", widest));
  }
  return given;
}

float scale_range_of(float random) {
  return random == 0 ? 1 : random == 1 ? usual_scale_range : std::max(random, 1 / random);
}

void check_size_count(const Section& net, Size input, const MultiScale& scale) {
  constexpr int64_t most = 2000;
  const int64_t side = std::max(input.height, input.width);
  const auto span = static_cast<int64_t>(static_cast<float>(side) * (scale.range - 1 / scale.range));
  if (span <= most * scale.step) return;
  throw net.fault("resize_step",
                  fmt::format("`random` would draw {} lengths for a side of {}, more than the limit of {}",
                              with_thousands(divide_up(span, scale.step)), side, with_thousands(most)),
                  fmt::format("Set resize_step to {} or more, or lower random.", divide_up(span, most)));
}

Recipe read_recipe(Section& net, const Warn& warn) {
  const Batch batch = read_batch(net, warn);
  Recipe recipe;
  recipe.mini_batch = batch.mini_batch;
  recipe.subdivisions = batch.subdivisions;
  recipe.letterbox = net.flag("letter_box");
  // Layers read these two, but a model may have none that does.
  for (const std::string_view key : {"bn_momentum", "label_smooth_eps"}) net.real(key, 0.0F, fraction);
  recipe.optimiser = read_optimiser(net);
  recipe.schedule = read_schedule(net, warn);
  recipe.augmentation = {.hue = net.real("hue", 0.0F, fraction),
                         .saturation = net.real("saturation", 1.0F, colour_factor),
                         .exposure = net.real("exposure", 1.0F, colour_factor),
                         .flip = net.flag("flip", true),
                         .mosaic = net.flag("mosaic")};
  recipe.multi_scale.step = net.integer("resize_step", 32, image_side);
  return recipe;
}

void read_classifier_recipe(Section& net, const Shape& input, Recipe& recipe) {
  constexpr int64_t usual_blur = 15;
  const auto [least, most] = std::minmax(
      {net.integer("min_crop", input.width, image_side), net.integer("max_crop", 2 * input.width, {1, 1 << 17})});
  const int64_t blur = net.integer("blur", 0, {0, 255});
  const int64_t mix = net.integer("mixup", 0, {0, 4});  // from 2 up: cutmix, mosaic, both
  recipe.augmentation.mosaic |= mix >= 3;
  recipe.framing = {.least_side = least,
                    .most_side = most,
                    .aspect = net.real("aspect", 1.0F, colour_factor),
                    .angle = net.real("angle", 0.0F, degrees),
                    .blur = blur == 1 ? usual_blur : blur,
                    .mixup = mix == 1,
                    .cutmix = net.flag("cutmix") || mix == 2 || mix == 4};
}

void read_pose_recipe(Section& net, Section& head, Recipe& recipe) {
  constexpr Range padding = {0.1, 100};
  const auto [least, most] =
      std::minmax({head.real("crop_pad_inf", 1.5F, padding), head.real("crop_pad_sup", 2.0F, padding)});
  recipe.pose_crop = {least, most, head.real("shift", 5.0F, {0, 65536})};
  recipe.framing.angle = net.real("angle", 0.0F, degrees);
}

void read_head_recipe(Section& head, Recipe& recipe) {
  recipe.augmentation.jitter = head.real("jitter", 0.2F, {0, 0.5});
  recipe.augmentation.zoom = head.real("resize", 1.0F, {0.1, 10});
  recipe.max_boxes = head.integer("max", 200, box_count);
  recipe.multi_scale.range = scale_range_of(read_random(head));
  recipe.suppression = read_suppression(head);
}

}  // namespace snugnet::cfg
