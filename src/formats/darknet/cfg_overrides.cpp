#include "formats/darknet/cfg_overrides.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "formats/darknet/cfg_schedule.hpp"
#include "formats/darknet/cfg_words.hpp"

namespace snugnet::cfg {
namespace {

bool is_of_kind(const Section& section, std::initializer_list<LayerKind> kinds) {
  return std::ranges::count(kinds, kind_of(section)) > 0;
}

bool is_net(const Section& section) { return is_among(section.name(), "net network"); }
bool finds_boxes(const Section& section) {
  return is_of_kind(section, {LayerKind::yolo, LayerKind::gaussian_yolo, LayerKind::region});
}
bool is_classifying(const Section& section) { return is_of_kind(section, {LayerKind::softmax, LayerKind::cost}); }
bool is_convolution(const Section& section) { return kind_of(section) == LayerKind::convolutional; }
bool is_connected(const Section& section) { return kind_of(section) == LayerKind::connected; }

void check_order(std::span<const Section> sections, const std::string& name) {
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

/// Gives the convolution before each head the filters that the head's classes need.
void fit_filters(std::span<Section> sections) {
  for (size_t index = 1; index < sections.size(); ++index) {
    Section& head = sections[index];
    const auto channels = head.is_set("classes") || head.is_set("num") ? head_channels(head) : std::nullopt;
    if (!channels) continue;
    if (!is_convolution(sections[index - 1])) {
      throw head.fault("classes", fmt::format("no convolution stands before the head at {}", head.origin().text()),
                       "Change classes and filters in the file instead.");
    }
    sections[index - 1].set("filters", std::to_string(*channels));
  }
}

/// A classifier or a pose model takes its count from the last layer with weights, which has `each` outputs for one.
void set_last_outputs(std::span<Section> sections, std::string_view key, std::string_view value, Range range,
                      int64_t each) {
  Section given("net", {});
  given.set(std::string(key), value);
  const std::string count = std::to_string(each * given.integer(key, 1, range));
  const auto last = std::find_if(sections.rbegin(), sections.rend(), [](const Section& section) {
    return is_convolution(section) || is_connected(section);
  });
  if (last != sections.rend()) return last->set(is_convolution(*last) ? "filters" : "output", count);
  throw given.fault(key, "the model has no layer with weights to take it", "Leave it out.");
}

constexpr std::string_view box_head_keys =
    "classes random anchors num max jitter resize scale_x_y new_coords iou_loss iou_normalizer obj_normalizer "
    "cls_normalizer delta_normalizer uc_normalizer max_delta ignore_thresh truth_thresh iou_thresh objectness_smooth "
    "nms_kind beta_nms coord_scale object_scale noobject_scale class_scale thresh softmax bias_match rescore";

/// It goes where the file has it. Else it freezes the backbone: all before the last layer with weights, or for a
/// detector before the two of its first head.
void set_stopbackward(std::span<Section> sections, std::string_view value) {
  constexpr const char* key = "stopbackward";
  std::vector<Section*> layers;
  for (Section& section : sections.subspan(1)) {
    if (section.values().contains(key)) layers.push_back(&section);
  }
  if (layers.empty()) {
    auto end = std::ranges::find_if(sections, finds_boxes);
    for (int kept = end == sections.end() ? 1 : 2; kept > 0 && end - 1 > sections.begin();) {
      --end;
      kept -= is_convolution(*end) || is_connected(*end) ? 1 : 0;
    }
    if (end - 1 == sections.begin())
      throw InputError(fmt::format("--set {}: the model has no backbone to freeze", key), "Leave it out.");
    layers = {&*(end - 1)};
  }
  for (Section* layer : layers) layer->set(key, value);
}

void apply_override(const Override& given, std::span<Section> sections) {
  const std::string key = lower_case(trim(given.key));
  const std::string_view value = trim(given.value);
  if (key == "stopbackward") return set_stopbackward(sections, value);
  if (sections.back().name() == "joints") {
    if (key == "classes") throw InputError("--set classes: a pose model has no classes", "Did you mean --set joints?");
    if (key == "joints") {
      set_last_outputs(sections, key, value, joint_count, 2);
      return sections.back().set("joints", value);
    }
    const bool of_head = is_among(key, "symmetric_joints limbs crop_pad_inf crop_pad_sup shift");
    return (of_head ? sections.back() : sections.front()).set(key, value);
  }
  if (!is_among(key, box_head_keys)) return sections.front().set(key, value);
  if (std::ranges::any_of(sections, finds_boxes)) {
    for (Section& section : sections) {
      if (finds_boxes(section)) section.set(key, value);
    }
  } else if (!is_among(key, "random classes") || std::ranges::none_of(sections, is_classifying)) {
    throw InputError(fmt::format("--set {}={}: the model has no head, such as [yolo], to take it", key, value),
                     "Leave it out.");
  } else if (key == "random") {
    sections.front().set(key, value);
  } else {
    set_last_outputs(sections, key, value, class_count, 1);
  }
}

}  // namespace

std::vector<Section> model_sections(std::string_view text, const std::string& name, std::span<const Override> overrides,
                                    const Warn& warn) {
  std::vector<Section> sections = parse_sections(text, name, warn);
  check_order(sections, name);
  const WrittenLength written = written_length(sections.front());
  for (const Override& given : overrides) apply_override(given, sections);
  fit_filters(sections);
  scale_schedule(sections.front(), written);
  return sections;
}

std::optional<int64_t> head_channels(Section& section) {
  if (!finds_boxes(section)) return std::nullopt;
  const int64_t classes = section.integer("classes", 20, class_count);
  const int64_t anchors = section.integer("num", 1, from_one);
  if (section.name() == "region") return anchors * (section.integer("coords", 4, from_one) + 1 + classes);
  const int64_t masked = std::ssize(section.integers("mask", from_zero));
  const int64_t box_values = section.name() == "yolo" ? 4 : 8;
  return (masked > 0 ? masked : anchors) * (box_values + 1 + classes);
}

InputError blame_overrides(const InputError& misfit, std::span<const Override> overrides) {
  std::string shaping;
  for (const Override& given : overrides) {
    const std::string key = lower_case(trim(given.key));
    if (is_among(key, "width height channels classes")) {
      shaping += fmt::format(" --set {}={}", key, given.value);
    }
  }
  return shaping.empty() ? misfit : InputError(fmt::format("with{}: {}", shaping, misfit.what()));
}

}  // namespace snugnet::cfg
