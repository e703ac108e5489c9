#include "formats/cuda_cnn/config.hpp"

#include <cmath>

#include "base/text.hpp"
#include "formats/cuda_cnn/layers.hpp"
#include "formats/cuda_cnn/syntax.hpp"
#include "formats/darknet/cfg_recipe.hpp"

namespace snugnet {
namespace {

using cfg::from_one;
using cfg::from_zero;
using cfg::Section;

/// What CUDA-CNN keeps in its code for each data set, and so no config says.
struct Preset {
  int64_t side;
  double gain;  // on an intensity less a half
  int64_t epochs;
  std::vector<double> rates;  // one for each stage
};

Preset preset_for(int64_t channels, int64_t classes) {
  if (channels == 1) {  // MNIST
    return {28, 2, 181, {0.05, 0.04, 0.03, 0.02, 0.01, 0.009, 0.008, 0.007, 0.006, 0.005, 0.004, 0.003}};
  }
  if (classes != 100) {  // CIFAR-10
    return {
        32, 510, 801, {5e-3, 4e-3, 3e-3, 2e-3, 1e-3, 9e-4, 8e-4, 7e-4, 6e-4, 5e-4, 4e-4, 3e-4, 2e-4, 1e-4, 1e-5, 1e-6}};
  }
  Preset cifar100 = {32, 2, 1001};
  for (int stage = 0; stage < 100; ++stage) cifar100.rates.push_back(0.05 * std::pow(0.9, stage));
  return cifar100;
}

bool read_switch(Section& settings, std::string_view key) {
  static constexpr cfg::Word<bool> truth_values[] = {{"true", true}, {"false", false}, {"1", true}, {"0", false}};
  return settings.word(key, false, truth_values);
}

void apply_overrides(std::span<const Override> overrides, std::span<Section> sections) {
  for (const Override& given : overrides) {
    const std::string key = lower_case(trim(given.key));
    if (key == "classes" || key == "num_classes") {
      sections.back().set("num_classes", trim(given.value));
    } else {
      sections.front().set(key == "batch" ? "batch_size" : key, trim(given.value));
    }
  }
}

Schedule read_stages(Section& settings, const Preset& preset) {
  Schedule schedule = {.rate = settings.real("learning_rate", preset.rates.front(), from_zero),
                       .iterations = settings.integer("max_batches", 0, from_zero),
                       .burn_in = settings.integer("burn_in", 0, from_zero),
                       .policy = Policy::stages,
                       .epochs = settings.integer("epochs", preset.epochs, cfg::epoch_count),
                       .validation_epochs = 1};
  for (const double rate : preset.rates) schedule.stages.push_back(rate / preset.rates.front());
  return schedule;
}

Framing read_distortions(Section& settings, const Shape& input, const Preset& preset, int64_t crop) {
  const int64_t side = std::min(input.height, input.width) + crop;
  return {.least_side = side,
          .most_side = side,
          .angle = settings.real("rotation", 0.0F, {0, 180}),
          .stretch = settings.real("scale", 0.0F, {0, 90}) / 100,
          .elastic = settings.real("distortion", 0.0F, {0, 1000}),
          .noise = settings.real("white_noise", 0.0F, from_zero) / static_cast<float>(preset.gain),
          .margin = crop,
          .voting_epochs = settings.integer("test_epoch", cfg::no_limit, from_one)};
}

}  // namespace

bool is_cuda_cnn_config(std::string_view text) {
  std::string dense;
  for (const std::string_view word : split(text, " \t\r\n")) dense += lower_case(word);
  const auto has = [&](std::string_view part) { return dense.find(part) != std::string::npos; };
  return (has("layer=data") || has("[layer=") || has("batch_size=")) && !has("[net]") && !has("[network]");
}

std::vector<Section> cuda_cnn_sections(std::string_view text, const std::string& name,
                                       std::span<const Override> overrides, const Warn& warn) {
  std::vector<Section> sections = cuda_cnn::parse_sections(text, name, warn);
  if (sections.size() == 1) throw InputError({name}, "this config has no layer", "Check that the file is complete.");
  apply_overrides(overrides, sections);
  return sections;
}

Model parse_cuda_cnn_config(std::string_view text, const std::string& name, std::span<const Override> overrides,
                            const Warn& warn) {
  std::vector<Section> sections = cuda_cnn_sections(text, name, overrides, warn);
  Section& settings = sections.front();
  settings.require("channels", "1;");
  settings.require("batch_size", "128;");
  const int64_t channels = cfg::read_channels(settings);
  const Preset preset = preset_for(channels, sections.back().integer("num_classes", 0, from_one));
  const int64_t crop = settings.integer("crop", 0, {0, static_cast<double>(preset.side - 1)});

  const Shape input = {channels, settings.integer("height", preset.side - crop, cfg::image_side),
                       settings.integer("width", preset.side - crop, cfg::image_side)};
  Recipe recipe;
  const cfg::Batch batch = cfg::read_batch(settings, warn, "batch_size");
  recipe.mini_batch = batch.mini_batch;
  recipe.subdivisions = batch.subdivisions;
  recipe.optimiser.momentum = settings.real("momentum", 0.9F, {0, 0.9999});
  recipe.schedule = read_stages(settings, preset);
  recipe.augmentation.flip = read_switch(settings, "horizontal");
  recipe.framing = read_distortions(settings, input, preset, crop);
  if (read_switch(settings, "showimage")) warn(settings.about("showimage", "no window opens; --samples saves images"));
  read_switch(settings, "is_gradient_checking");  // it does nothing in CUDA-CNN either
  settings.real("random", 0.0F, {0, 0});          // scripts set it for every model
  settings.report_unknown_keys(warn);

  try {
    NetworkBuilder builder(input, {{0.5}, {1 / preset.gain}});
    cuda_cnn::read_layers(std::span(sections).subspan(1), builder, warn);
    return {builder.finish(), recipe};
  } catch (const InputError& misfit) {
    throw cfg::blame_overrides(misfit, overrides);
  }
}

}  // namespace snugnet
