#include "formats/cfg_foreign_keys.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace snugnet::cfg {
namespace {

enum class Answer : uint8_t { pass, warn, refuse };

struct ForeignKeys {
  std::string_view kind;
  Answer answer;
  std::string_view keys;
  std::string_view neutral = "0";  // the value at which they do nothing; empty: there is none
};

constexpr std::string_view any_layer = "any layer";

constexpr ForeignKeys foreign_keys[] = {
    {"net", Answer::refuse, "adam contrastive unsupervised"},
    {"net", Answer::refuse, "time_steps", "1"},
    {"net", Answer::warn, "ema_alpha blur gaussian_noise mixup cutmix dynamic_minibatch track try_fix_nan attention"},
    {"net", Answer::warn, "adversarial_lr weights_reject_freq equidistant_point"},
    {"net", Answer::warn, "badlabels_rejection_percentage num_sigmas_reject_badlabels"},
    // For classifiers only; for Darknet's memory and display; details of the keys above.
    {"net", Answer::pass, "angle aspect min_crop max_crop inputs"},
    {"net", Answer::pass, "optimized_memory loss_scale workspace_size_limit_mb use_cuda_graph"},
    {"net", Answer::pass, "max_chart_loss show_receptive_field"},
    {"net", Answer::pass, "b1 b2 eps augment_speed sequential_subdivisions seq_scales"},
    {"net", Answer::pass, "contrastive_jit_flip contrastive_color"},
    {"net", Answer::pass, "mosaic_bound"},  // boxes always stay on their tile

    {any_layer, Answer::refuse, "dontload dontloadscales"},
    {any_layer, Answer::warn, "onlyforward dont_update burnin_update train_only_bn clip"},

    {"convolutional", Answer::refuse,
     "xnor binary antialiasing cbn flipped coordconv sway rotate stretch stretch_sway"},
    {"convolutional", Answer::refuse, "share_index", ""},
    {"convolutional", Answer::warn, "assisted_excitation grad_centr reverse"},
    {"convolutional", Answer::pass, "bin_output angle dot stream wait_stream"},

    {"maxpool", Answer::refuse, "antialiasing maxpool_depth maxpool_zero_nonmax"},
    {"maxpool", Answer::pass, "out_channels"},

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
      "momentum mosaic policy power saturation scale scales sgdr_cycle sgdr_mult step steps";
  for (const std::string_view key : split(recipe_keys, " ")) net.text(key);
  for (const ForeignKeys& row : foreign_keys) {
    if (row.kind != "net") continue;
    for (const std::string_view key : split(row.keys, " ")) net.text(key);
  }
}

void check_foreign_keys(Section& section, std::string_view kind, const Warn& warn) {
  for (const ForeignKeys& row : foreign_keys) {
    if (row.kind != kind && (row.kind != any_layer || kind == "net")) continue;
    for (const std::string_view key : split(row.keys, " ")) {
      const auto value = section.text(key);
      if (!value || row.answer == Answer::pass || is_neutral(*value, row.neutral)) continue;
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
