#include "formats/darknet/cfg_foreign_keys.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace snugnet::cfg {
namespace {

enum class Answer : uint8_t { pass, warn, refuse, other_fork };

struct ForeignKeys {
  std::string_view kind;
  Answer answer;
  std::string_view keys;
  std::string_view neutral = "0";  // the value at which they do nothing; empty: there is none
};

constexpr std::string_view any_layer = "any layer";

constexpr ForeignKeys foreign_keys[] = {
    {"net", Answer::refuse, "contrastive unsupervised"},
    {"net", Answer::refuse, "time_steps", "1"},
    {"net", Answer::warn, "gaussian_noise dynamic_minibatch track try_fix_nan attention random"},
    {"net", Answer::warn, "adversarial_lr weights_reject_freq equidistant_point"},
    {"net", Answer::warn, "badlabels_rejection_percentage num_sigmas_reject_badlabels"},
    // For Darknet's memory and display, and details of the keys above.
    {"net", Answer::pass, "optimized_memory loss_scale workspace_size_limit_mb use_cuda_graph"},
    {"net", Answer::pass, "max_chart_loss show_receptive_field inputs"},
    {"net", Answer::pass, "augment_speed sequential_subdivisions seq_scales"},
    {"net", Answer::pass, "contrastive_jit_flip contrastive_color"},
    {"net", Answer::pass, "mosaic_bound"},  // boxes always stay on their tile

    {"detector's net", Answer::warn, "blur mixup cutmix"},
    {"detector's net", Answer::pass, "angle aspect min_crop max_crop"},  // Darknet has them for classifiers only
    {"classifier's net", Answer::warn, "letter_box"},
    {"pose model's net", Answer::warn, "blur mixup cutmix mosaic letter_box label_smooth_eps"},
    {"pose model's net", Answer::warn, "aspect", "1"},
    {"pose model's net", Answer::warn, "min_crop max_crop", ""},
    {any_layer, Answer::refuse, "dontload dontloadscales"},
    {any_layer, Answer::warn, "onlyforward dont_update burnin_update train_only_bn clip"},

    {"convolutional", Answer::refuse,
     "xnor binary antialiasing cbn flipped coordconv sway rotate stretch stretch_sway"},
    {"convolutional", Answer::warn, "assisted_excitation grad_centr reverse"},
    {"convolutional", Answer::pass, "bin_output angle dot stream wait_stream"},

    {"maxpool", Answer::refuse, "antialiasing maxpool_depth maxpool_zero_nonmax"},
    {"maxpool", Answer::pass, "out_channels"},

    {"maxpool", Answer::other_fork, "stridew strideh", ""},
    {"reorg", Answer::refuse, "reverse"},
    {"reorg3d", Answer::refuse, "reverse"},
    {"scale_channels", Answer::refuse, "scale_wh"},
    {"crop", Answer::warn, "angle shift"},
    {"crop", Answer::warn, "saturation exposure", "1"},
    {"softmax", Answer::refuse, "groups", "1"},
    {"softmax", Answer::refuse, "spatial noloss tree"},
    {"cost", Answer::warn, "ratio"},
    {"region", Answer::refuse, "coords", "4"},
    {"region", Answer::refuse, "tree"},
    {"region", Answer::warn, "focal_loss classfix map"},
    {"region", Answer::pass, "absolute log sqrt mask_scale"},  // Darknet reads them, and never uses them
    {"gaussian_yolo", Answer::refuse, "new_coords objectness_smooth"},
    {"gaussian_yolo", Answer::refuse, "yolo_point", "center"},
    {"gaussian_yolo", Answer::warn, "counters_per_class map", ""},
    {"gaussian_yolo", Answer::warn, "iou_thresh_kind", "iou"},
    {"gaussian_yolo", Answer::pass, "cls_normalizer"},
    {"route", Answer::pass, "stream wait_stream"},

    {"shortcut", Answer::refuse, "weights_type", "none"},
    {"shortcut", Answer::pass, "weights_normalization"},

    {"dropout", Answer::warn, "dropblock"},
    {"dropout", Answer::pass, "dropblock_size_rel dropblock_size_abs"},

    {"yolo", Answer::warn, "focal_loss"},
    {"yolo", Answer::warn, "counters_per_class map embedding_layer", ""},
    {"yolo", Answer::warn, "iou_thresh_kind", "iou"},
    // Darknet's [yolo] uses cls_normalizer only with counters_per_class, and uc_normalizer never.
    {"yolo", Answer::pass, "cls_normalizer uc_normalizer show_details"},
    {"yolo", Answer::pass, "track_history_size sim_thresh dets_for_track dets_for_show track_ciou_norm"},
};

bool is_neutral(std::string_view value, std::string_view neutral) {
  const auto number = parse_real(value);
  return number ? number == parse_real(neutral) : lower_case(value) == neutral;
}

}  // namespace

void pass_over_other_net_keys(Section& net) {
  constexpr std::string_view recipe_keys =
      "burn_in decay exposure flip gamma hue label_smooth_eps learning_rate learning_rate_min letter_box max_batches "
      "momentum mosaic policy power saturation scale scales sgdr_cycle sgdr_mult step steps adam adagrad b1 b2 eps "
      "adamw bn_momentum ema_alpha epochs mean standardize std";
  for (const std::string_view key : split(recipe_keys, " ")) net.text(key);
  for (const ForeignKeys& row : foreign_keys) {
    if (!row.kind.ends_with("net")) continue;
    for (const std::string_view key : split(row.keys, " ")) net.text(key);
  }
}

void check_foreign_keys(Section& section, std::string_view kind, const Warn& warn) {
  for (const ForeignKeys& row : foreign_keys) {
    if (row.kind != kind && (row.kind != any_layer || kind.ends_with("net"))) continue;
    for (const std::string_view key : split(row.keys, " ")) {
      const auto value = section.text(key);
      if (!value || row.answer == Answer::pass || is_neutral(*value, row.neutral)) continue;
      if (row.answer == Answer::other_fork) {
        throw section.fault(key, fmt::format("this [{}] is written for another fork of Darknet", kind),
                            "Write it with the keys of AlexeyAB's, which docs/models.md lists.");
      }
      if (row.answer == Answer::refuse) {
        throw section.fault(key, "Snugnet does not support this, and the result would be wrong without it",
                            kind == "net" ? fmt::format("To do without it, use --set {}={}.", key, row.neutral)
                                          : "To do without it, remove the line. Weights trained with it may not fit.");
      }
      warn(section.about(key, "Snugnet does not support this, and trains without it"));
    }
  }
}

}  // namespace snugnet::cfg
