#include "formats/darknet/cfg_words.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace snugnet::cfg {
namespace {

using enum LayerKind;

/// Each kind's own name stands before its aliases.
constexpr Word<LayerKind> section_names[] = {{"activation", activation},
                                             {"avgpool", avgpool},
                                             {"avg", avgpool},
                                             {"batchnorm", batchnorm},
                                             {"connected", connected},
                                             {"conn", connected},
                                             {"convolutional", convolutional},
                                             {"conv", convolutional},
                                             {"cost", cost},
                                             {"crop", crop},
                                             {"deconvolutional", deconvolutional},
                                             {"deconv", deconvolutional},
                                             {"detection", detection},
                                             {"dropout", dropout},
                                             {"empty", empty},
                                             {"silence", empty},
                                             {"gaussian_yolo", gaussian_yolo},
                                             {"implicit", implicit},
                                             {"l2norm", l2norm},
                                             {"local", local},
                                             {"local_avgpool", local_avgpool},
                                             {"local_avg", local_avgpool},
                                             {"logistic", logistic},
                                             {"lrn", lrn},
                                             {"normalization", lrn},
                                             {"maxpool", maxpool},
                                             {"max", maxpool},
                                             {"region", region},
                                             {"reorg", reorg},
                                             {"reorg3d", reorg3d},
                                             {"route", route},
                                             {"sam", sam},
                                             {"scale_channels", scale_channels},
                                             {"shortcut", shortcut},
                                             {"softmax", softmax},
                                             {"soft", softmax},
                                             {"upsample", upsample},
                                             {"yolo", yolo}};

constexpr std::string_view other_darknet_layers =
    "contrastive conv_lstm crnn gru history implicit_add implicit_mul iseg lstm rnn";

constexpr Activation darknet_leaky = {Activation::leaky, 0.1F};

constexpr Word<AnyActivation> activations[] = {{"leaky", darknet_leaky},
                                               {"mish", Activation::mish},
                                               {"swish", Activation::swish},
                                               {"relu", Activation::relu},
                                               {"logistic", Activation::logistic},
                                               {"linear", Activation::linear},
                                               {"relu6", Activation::relu6},
                                               {"relie", Activation{Activation::leaky, 0.01F}},
                                               {"ramp", Activation::ramp},
                                               {"elu", Activation::elu},
                                               {"selu", Activation::selu},
                                               {"gelu", Activation::gelu},
                                               {"tanh", Activation::tanh},
                                               {"loggy", Activation::loggy},
                                               {"hardtan", Activation::hardtan},
                                               {"lhtan", Activation::lhtan},
                                               {"plse", Activation::plse},
                                               {"stair", Activation::stair},
                                               {"hard_mish", Activation::hard_mish},
                                               {"revleaky", darknet_leaky},
                                               {"normalize_channels", NormaliseChannels{false}},
                                               {"normalize_channels_softmax", NormaliseChannels{true}},
                                               {"normalize_channels_softmax_maxval", NormaliseChannels{true}}};

}  // namespace

std::string_view name_of(LayerKind kind) {
  return std::ranges::find(section_names, kind, &Word<LayerKind>::value)->text;
}

std::optional<LayerKind> kind_of(const Section& section) {
  const auto* found = std::ranges::find(section_names, section.name(), &Word<LayerKind>::text);
  return found != std::end(section_names) ? std::optional(found->value) : std::nullopt;
}

bool is_darknet_layer(const Section& section) {
  return kind_of(section) || is_among(section.name(), other_darknet_layers);
}

InputError unknown_section(const Section& section, std::string_view otherwise) {
  std::vector<std::string_view> names = {"joints"};
  for (const Word<LayerKind>& word : section_names) names.push_back(word.text);
  return {section.origin(), fmt::format("[{:.60}] is an unknown section", section.name()),
          suggest(section.name(), names, otherwise)};
}

AnyActivation read_activation(Section& section, Activation fallback) {
  return section.word<AnyActivation>("activation", fallback, activations);
}

}  // namespace snugnet::cfg
